/* A page of a listing, from an answer to ListObjectsV2 or ListBuckets. */
#ifndef OBJRDMA_S3_PAGE_H
#define OBJRDMA_S3_PAGE_H

#include "object/message.h"
#include "s3/common/text.h"

typedef struct {
    objrdma_wire_entry_t *entries; /* in the order of their names, and no name twice */
    size_t count;
    char *names;
    char *next; /* the continuation token, or NULL on the last page */
} s3_page_t;

/*
 * Keeps the names that start with `prefix` and follow `after`. Returns NULL, or a static text that
 * says what is wrong. Free the page in either case.
 */
const char *s3_page_parse(s3_page_t *page, const s3_text_t *body, const char *prefix,
                          const char *after);

void s3_page_free(s3_page_t *page);

#endif
