/* One page of a listing: its prefix, delimiter, marker, size and encoding. */
#ifndef OBJRDMA_S3_GATEWAY_PAGE_H
#define OBJRDMA_S3_GATEWAY_PAGE_H

#include "s3/gateway/exchange.h"

#define GATEWAY_PAGE_MAX 1000

typedef struct gateway_page {
    ucp_objrdma_listing_t listing;
    gateway_request_t *request;
    const char *prefix;
    const char *delimiter;
    char marker[UCP_OBJRDMA_KEY_MAX + 1];
    bool encodes;
    uint64_t most;

    /* For gateway_page_fill: adds the entry, or returns false to leave it out. */
    bool (*add)(struct gateway_page *page, const char *name, const ucp_objrdma_object_info_t *info);

    uint64_t count;
    bool is_truncated;
    char last[UCP_OBJRDMA_KEY_MAX + 1];
    s3_text_t entries;
    s3_text_t prefixes;
} gateway_page_t;

/* `limit` names the parameter that asks for fewer than `most`. `marker` may be NULL. */
bool gateway_page_start(gateway_page_t *page, gateway_request_t *request, const char *limit,
                        uint64_t most, const char *marker);

/*
 * Takes names in order. Returns true if the caller is to add this one as an entry, and false if
 * it is left out, folds into a common prefix, or finds the page full.
 */
bool gateway_page_offer(gateway_page_t *page, const char *name);

/* Offers what the storage lists at this place after the marker. */
bool gateway_page_fill(gateway_page_t *page, const gateway_place_t *place);

/* An element with a key, in the page's encoding. */
void gateway_page_add_name(const gateway_page_t *page, s3_text_t *xml, const char *element,
                           const char *name);

/* Adds Prefix, Delimiter and EncodingType. */
void gateway_page_add_terms(const gateway_page_t *page, s3_text_t *xml);

/* Adds the entries and the common prefixes. */
void gateway_page_add_contents(const gateway_page_t *page, s3_text_t *xml);

void gateway_page_free(gateway_page_t *page);

#endif
