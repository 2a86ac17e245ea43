/* HTTP's conditions and ranges. */
#ifndef OBJRDMA_S3_GATEWAY_CONDITIONS_H
#define OBJRDMA_S3_GATEWAY_CONDITIONS_H

#include "s3/common/fields.h"

#include <stdint.h>

/* Each is a header's value, or NULL. */
typedef struct {
    const char *match;
    const char *none_match;
    const char *modified_since;
    const char *unmodified_since;
} gateway_conditions_t;

typedef enum {
    GATEWAY_CONDITIONS_HOLD,
    GATEWAY_CONDITIONS_NOT_MODIFIED, /* which fails anything but a get or head */
    GATEWAY_CONDITIONS_FAIL
} gateway_verdict_t;

typedef struct {
    uint64_t offset;
    uint64_t length;
} gateway_range_t;

typedef enum {
    GATEWAY_RANGE_WHOLE, /* none was asked for, or not as one range of bytes */
    GATEWAY_RANGE_PART,
    GATEWAY_RANGE_OUTSIDE
} gateway_range_kind_t;

/* `prefix` is "", or "x-amz-copy-source-". */
gateway_conditions_t gateway_conditions_read(const s3_fields_t *headers, const char *prefix);

bool gateway_conditions_exist(const gateway_conditions_t *conditions);

/* `etag` has its quotes, or is NULL if there is no object. `modified` is in nanoseconds. */
gateway_verdict_t gateway_conditions_judge(const gateway_conditions_t *conditions, const char *etag,
                                           int64_t modified);

/* Whether `text` is that ETag, with its quotes or without. */
bool gateway_etag_is(const char *text, const char *etag);

/* Whether a Range counts, given this If-Range, which may be NULL. */
bool gateway_range_counts(const char *if_range, const char *etag, int64_t modified);

/* `text` may be NULL. The range always lies inside the `size` bytes. */
gateway_range_kind_t gateway_range_parse(const char *text, uint64_t size, gateway_range_t *range);

#endif
