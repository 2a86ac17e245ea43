/* What a request names: "/bucket/key?query", decoded. */
#ifndef OBJRDMA_S3_GATEWAY_TARGET_H
#define OBJRDMA_S3_GATEWAY_TARGET_H

#include "s3/gateway/error.h"

#define GATEWAY_PARAMETERS_MAX 64

typedef struct {
    const char *name;
    const char *value; /* "" for a bare name */
} gateway_parameter_t;

typedef struct {
    const char *bucket; /* "" if there is none */
    const char *key;    /* the same */
    gateway_parameter_t parameters[GATEWAY_PARAMETERS_MAX];
    size_t count;
    char *memory;
} gateway_target_t;

/* Call gateway_target_free whatever it returns. A target may be moved by assignment. */
bool gateway_target_parse(const char *text, gateway_target_t *target, gateway_error_t *error);

void gateway_target_free(gateway_target_t *target);

/* NULL if the query lacks it. */
const char *gateway_parameter(const gateway_target_t *target, const char *name);

/* All of `text` as a decimal number, with no sign or space. */
bool gateway_parse_number(const char *text, uint64_t *number_p);

#endif
