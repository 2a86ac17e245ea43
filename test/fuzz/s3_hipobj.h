/* What must hold for any header lines that are given as a message of hipobj-rc-v2. */
#ifndef OBJRDMA_FUZZ_S3_HIPOBJ_H
#define OBJRDMA_FUZZ_S3_HIPOBJ_H

#include "s3/common/hipobj_wire.h"

#include <string.h>

typedef enum {
    FUZZ_HIPOBJ_PREPARE,
    FUZZ_HIPOBJ_OFFER,
    FUZZ_HIPOBJ_READY,
    FUZZ_HIPOBJ_RECEIPT,
    FUZZ_HIPOBJ_CANCEL,
    FUZZ_HIPOBJ_KINDS
} fuzz_hipobj_kind_t;

static inline void fuzz_hipobj_read_lines(const char *text, size_t size, s3_fields_t *fields)
{
    while (size > 0) {
        const char *end = (const char *)memchr(text, '\n', size);
        const size_t length = (end != NULL) ? (size_t)(end - text) + 1 : size;

        s3_fields_add_line(fields, text, length);
        text += length;
        size -= length;
    }
}

#define FUZZ_HIPOBJ_REWRITE(name, type)                                                            \
    {                                                                                              \
        type message;                                                                              \
        OBJRDMA_TRY(hipobj_parse_##name(from, &message));                                          \
        hipobj_write_##name(&message, to);                                                         \
        return UCS_OK;                                                                             \
    }

/* Parses a message, and writes it as we would. */
static inline ucs_status_t fuzz_hipobj_rewrite(int kind, const s3_fields_t *from, s3_fields_t *to)
{
    switch (kind) {
    case FUZZ_HIPOBJ_PREPARE:
        FUZZ_HIPOBJ_REWRITE(prepare, hipobj_prepare_t)
    case FUZZ_HIPOBJ_OFFER:
        FUZZ_HIPOBJ_REWRITE(offer, hipobj_offer_t)
    case FUZZ_HIPOBJ_READY:
        FUZZ_HIPOBJ_REWRITE(ready, hipobj_ready_t)
    case FUZZ_HIPOBJ_RECEIPT:
        FUZZ_HIPOBJ_REWRITE(receipt, hipobj_receipt_t)
    default:
        FUZZ_HIPOBJ_REWRITE(cancel, hipobj_session_id_t)
    }
}

static inline bool fuzz_hipobj_are_equal(const s3_fields_t *a, const s3_fields_t *b)
{
    bool are_equal = a->count == b->count;

    for (size_t i = 0; are_equal && (i < a->count); ++i) {
        are_equal = (strcmp(a->items[i].name, b->items[i].name) == 0) &&
                    (strcmp(a->items[i].value, b->items[i].value) == 0);
    }
    return are_equal;
}

static inline const char *fuzz_hipobj_check_kind(int kind, const s3_fields_t *fields)
{
    s3_fields_t first = {NULL, 0, false}, second = {NULL, 0, false};
    const char *broken = "";

    objrdma_set_error("%s", "");
    const ucs_status_t status = fuzz_hipobj_rewrite(kind, fields, &first);
    if (status == UCS_OK) {
        if ((fuzz_hipobj_rewrite(kind, &first, &second) != UCS_OK) ||
            !fuzz_hipobj_are_equal(&first, &second)) {
            broken = "what was accepted does not survive being written";
        }
    } else if ((status != UCS_ERR_INVALID_PARAM) && (status != UCS_ERR_UNSUPPORTED)) {
        broken = "the status is not a documented one";
    } else if (ucp_objrdma_last_error()[0] == '\0') {
        broken = "a refusal gives no reason";
    }
    s3_fields_free(&first);
    s3_fields_free(&second);
    return broken;
}

/* Returns "", or the rule that was broken. Every parser gets the input. */
static inline const char *fuzz_check_hipobj(const void *data, size_t size)
{
    s3_fields_t fields = {NULL, 0, false};
    const char *broken = "";

    fuzz_hipobj_read_lines((const char *)data, size, &fields);
    for (int kind = 0; (kind < FUZZ_HIPOBJ_KINDS) && (broken[0] == '\0'); ++kind) {
        broken = fuzz_hipobj_check_kind(kind, &fields);
    }
    s3_fields_free(&fields);
    return broken;
}

#endif
