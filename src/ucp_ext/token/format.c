#include "base/error.h"
#include "token/layout.h"
#include "token/token.h"

#include <inttypes.h>
#include <string.h>

static char *write_hex(char *text, uint64_t value, unsigned digits)
{
    for (unsigned i = digits; i > 0; --i, value >>= 4) {
        text[i - 1] = "0123456789abcdef"[value & 0xf];
    }
    return text + digits;
}

static char *write_host(char *text, const uint8_t host[16])
{
    for (unsigned i = 0; i < 16; ++i) {
        text = write_hex(text, host[i], 2);
    }
    return text;
}

static char *write_field(char *text, const objrdma_field_t *field, uint64_t value,
                         const uint8_t *host)
{
    switch (field->id) {
    case OBJRDMA_FIELD_VERSION:
        return mempcpy(text, OBJRDMA_TOKEN_VERSION, field->digits);
    case OBJRDMA_FIELD_HOST:
        return write_host(text, host);
    default:
        return write_hex(text, value, field->digits);
    }
}

static ucs_status_t deliver(const char *whole, size_t length, char *text, size_t size)
{
    if (length > size) {
        return objrdma_error(UCS_ERR_BUFFER_TOO_SMALL,
                             "the token needs %zu bytes, not %zu; give it UCP_OBJRDMA_TOKEN_MAX",
                             length, size);
    }
    memcpy(text, whole, length);
    return UCS_OK;
}

static ucs_status_t write_layout(const objrdma_layout_t *layout,
                                 const ucp_objrdma_token_attr_t *token, char *text, size_t size)
{
    const uint64_t values[OBJRDMA_FIELD_COUNT] = {
        [OBJRDMA_FIELD_ADDRESS] = token->address, [OBJRDMA_FIELD_LENGTH] = token->length,
        [OBJRDMA_FIELD_RKEY] = token->rkey,       [OBJRDMA_FIELD_ACCESS] = token->access,
        [OBJRDMA_FIELD_FABRIC] = token->fabric,   [OBJRDMA_FIELD_PORT] = token->port,
        [OBJRDMA_FIELD_SECRET] = token->secret,   [OBJRDMA_FIELD_QP_NUMBER] = token->qp_number,
        [OBJRDMA_FIELD_LID] = token->lid,         [OBJRDMA_FIELD_HAS_GID] = token->has_gid != 0};
    char whole[UCP_OBJRDMA_TOKEN_MAX];
    char *end = whole;

    for (unsigned i = 0; i < layout->count; ++i) {
        const objrdma_field_t *field = &layout->fields[i];
        const uint64_t value = values[field->id];

        if ((value < field->least) || (value > field->most)) {
            return objrdma_error(UCS_ERR_OUT_OF_RANGE,
                                 "the %s of a token in the %s dialect is %" PRIu64 " to %" PRIu64
                                 ", not %" PRIu64,
                                 field->name, ucp_objrdma_dialect_name(layout->dialect),
                                 field->least, field->most, value);
        }
        end = write_field(end, field, value, token->host);
        *end++ = (i + 1 < layout->count) ? ':' : '\0';
    }
    return deliver(whole, end - whole, text, size);
}

static char *write_little_endian(char *text, uint64_t value, unsigned bytes)
{
    for (unsigned i = 0; i < bytes; ++i, value >>= 8) {
        text = write_hex(text, value & 0xff, 2);
    }
    return text;
}

/* hipObject's packed structure, for RC. */
static ucs_status_t write_packed(const ucp_objrdma_token_attr_t *token, char *text, size_t size)
{
    char whole[UCP_OBJRDMA_TOKEN_MAX];
    char *end = write_little_endian(whole, 1, 1);

    end = write_little_endian(end, token->qp_number, 4);
    end = write_host(end, token->host);
    end = write_little_endian(end, token->rkey, 4);
    end = write_little_endian(end, token->address, 8);
    end = write_little_endian(end, token->length, 8);
    end = write_little_endian(end, token->port, 1);
    end = write_little_endian(end, token->lid, 2);
    *end++ = '\0';
    return deliver(whole, end - whole, text, size);
}

ucs_status_t objrdma_token_format(const ucp_objrdma_token_attr_t *token, char *text, size_t size)
{
    switch (token->dialect) {
    case UCP_OBJRDMA_DIALECT_OBJRDMA:
        return write_layout(&objrdma_layout_ours, token, text, size);
    case UCP_OBJRDMA_DIALECT_CUOBJECT:
        return write_layout(&objrdma_layout_cuobject, token, text, size);
    case UCP_OBJRDMA_DIALECT_HIPOBJECT:
        return write_packed(token, text, size);
    default:
        return objrdma_error(UCS_ERR_UNSUPPORTED, "tokens in the %s dialect cannot be made",
                             ucp_objrdma_dialect_name(token->dialect));
    }
}
