/* One page of a listing, as the storage fills it. */
#ifndef UCP_OBJRDMA_PAGE_H
#define UCP_OBJRDMA_PAGE_H

#include "object/message.h"

typedef struct {
    ucp_objrdma_listing_t listing;
    const char *prefix;
    unsigned room; /* in entries */
    bool has_more;
    bool is_out_of_order;
    char start_after[UCP_OBJRDMA_KEY_MAX + 1];
    char last[UCP_OBJRDMA_KEY_MAX + 1];
    size_t length;
    uint8_t entries[OBJRDMA_WIRE_DATA_MAX];
} objrdma_page_t;

/* `prefix` is not copied. Returns NULL without memory; otherwise free() it. */
objrdma_page_t *objrdma_page_create(const char *prefix, const char *start_after, char delimiter,
                                    unsigned max_entries);

#endif
