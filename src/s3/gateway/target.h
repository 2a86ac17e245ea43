/* What a request names: "/bucket/key?query", decoded. */
#ifndef OBJRDMA_S3_GATEWAY_TARGET_H
#define OBJRDMA_S3_GATEWAY_TARGET_H

#include "s3/common/fields.h"
#include "s3/gateway/error.h"

typedef struct {
    const char *bucket; /* "" if there is none */
    const char *key;    /* the same */
    s3_fields_t query;
    char *memory;
} gateway_target_t;

/* Call gateway_target_free whatever it returns. A target may be moved by assignment. */
bool gateway_target_parse(const char *text, gateway_target_t *target, gateway_error_t *error);

void gateway_target_free(gateway_target_t *target);

/* NULL if the query lacks it. */
const char *gateway_parameter(const gateway_target_t *target, const char *name);

/* Refuses a parameter that is not among the words of `known`: it might change the call's meaning.
 */
bool gateway_target_check_query(const gateway_target_t *target, const char *known,
                                gateway_error_t *error);

#endif
