#include "base/error.h"
#include "token/layout.h"
#include "token/span.h"
#include "token/token.h"

#include <inttypes.h>
#include <string.h>

#define BOTH_DIRECTIONS (UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE)

#define bad_token(dialect, format, ...)                                                            \
    objrdma_error(UCS_ERR_INVALID_PARAM, "bad %s token: " format,                                  \
                  ucp_objrdma_dialect_name(dialect), ##__VA_ARGS__)

static ucs_status_t read_layout(const objrdma_layout_t *layout, const objrdma_span_t *spans,
                                size_t count, ucp_objrdma_token_attr_t *token)
{
    uint64_t values[OBJRDMA_FIELD_COUNT] = {[OBJRDMA_FIELD_ACCESS] = BOTH_DIRECTIONS};

    for (unsigned i = 0; i < layout->count; ++i) {
        const objrdma_field_t *field = &layout->fields[i];

        if (i == count) {
            return bad_token(layout->dialect, "it ends before its %s", field->name);
        }
        if (field->id == OBJRDMA_FIELD_VERSION) {
            continue; /* it chose this layout */
        }

        ucs_status_t status = objrdma_span_check_hex(spans[i], field->digits, field->digits,
                                                     layout->dialect, field->name);
        if (status != UCS_OK) {
            return status;
        }
        if (field->id == OBJRDMA_FIELD_HOST) {
            objrdma_hex_bytes(spans[i].start, token->host, sizeof(token->host));
            continue;
        }

        const uint64_t value = objrdma_hex_number(spans[i].start, field->digits);
        if ((value < field->least) || (value > field->most)) {
            return bad_token(layout->dialect, "its %s is %" PRIx64 ", not %" PRIx64 " to %" PRIx64,
                             field->name, value, field->least, field->most);
        }
        values[field->id] = value;
    }
    if (count > layout->count) {
        return bad_token(layout->dialect, "it has %zu fields, not %u", count, layout->count);
    }

    token->dialect = layout->dialect;
    token->address = values[OBJRDMA_FIELD_ADDRESS];
    token->length = values[OBJRDMA_FIELD_LENGTH];
    token->rkey = values[OBJRDMA_FIELD_RKEY];
    token->access = values[OBJRDMA_FIELD_ACCESS];
    token->fabric = (ucp_objrdma_fabric_t)values[OBJRDMA_FIELD_FABRIC];
    token->port = values[OBJRDMA_FIELD_PORT];
    token->secret = values[OBJRDMA_FIELD_SECRET];
    token->qp_number = values[OBJRDMA_FIELD_QP_NUMBER];
    token->lid = values[OBJRDMA_FIELD_LID];
    token->has_gid = (int)values[OBJRDMA_FIELD_HAS_GID];
    return UCS_OK;
}

static ucs_status_t check_range(const ucp_objrdma_token_attr_t *token)
{
    if (token->length > UINT64_MAX - token->address) {
        return bad_token(token->dialect, "its address plus its length does not fit 64 bits");
    }
    return UCS_OK;
}

/* Some clients add `:<address>:<length>` to a foreign token. */
static ucs_status_t read_suffix(ucp_objrdma_dialect_t dialect, const objrdma_span_t *spans,
                                size_t least_digits, uint64_t *address_p, uint64_t *length_p)
{
    ucs_status_t status =
        objrdma_span_check_hex(spans[0], least_digits, 16, dialect, "added address");

    if (status == UCS_OK) {
        status = objrdma_span_check_hex(spans[1], least_digits, 16, dialect, "added length");
    }
    if (status == UCS_OK) {
        *address_p = objrdma_hex_number(spans[0].start, spans[0].length);
        *length_p = objrdma_hex_number(spans[1].start, spans[1].length);
    }
    return status;
}

static ucs_status_t read_cuobject(objrdma_span_t *spans, size_t count,
                                  ucp_objrdma_token_attr_t *token)
{
    const objrdma_layout_t *layout = &objrdma_layout_cuobject;
    uint64_t address, length;

    if (count != layout->count + 2) {
        return read_layout(layout, spans, count, token);
    }

    objrdma_span_t *last = &spans[count - 1];
    if ((last->length > 0) && (last->start[last->length - 1] == ';')) {
        --last->length;
    }

    ucs_status_t status;
    if (((status = read_layout(layout, spans, layout->count, token)) != UCS_OK) ||
        ((status = check_range(token)) != UCS_OK) ||
        ((status = read_suffix(layout->dialect, last - 1, 16, &address, &length)) != UCS_OK)) {
        return status;
    }
    if ((address < token->address) || (address - token->address > token->length) ||
        (length > token->length - (address - token->address))) {
        return bad_token(layout->dialect, "its added address and length lie outside its window");
    }
    token->address = address;
    token->length = length;
    return UCS_OK;
}

enum {
    HIP_TRANSPORT,
    HIP_QP_NUMBER,
    HIP_GID,
    HIP_RKEY,
    HIP_ADDRESS,
    HIP_LENGTH,
    HIP_PORT,
    HIP_LID,
    HIP_FIELD_COUNT
};

#define HIP_DIGITS 88

/* hipObject's v1 and v2 print a packed, little-endian structure. */
static ucs_status_t read_packed(objrdma_span_t text, uint64_t *values, uint8_t *gid)
{
    static const struct {
        const char *name;
        size_t bytes;
    } fields[HIP_FIELD_COUNT] = {{"transport", 1}, {"QP number", 4}, {"GID", 16}, {"rkey", 4},
                                 {"address", 8},   {"length", 8},    {"port", 1}, {"LID", 2}};
    const char *digits = text.start;

    if (text.length != HIP_DIGITS) {
        return objrdma_span_check_hex(text, HIP_DIGITS, HIP_DIGITS, UCP_OBJRDMA_DIALECT_HIPOBJECT,
                                      "text");
    }
    for (unsigned i = 0; i < HIP_FIELD_COUNT; ++i) {
        const size_t width = 2 * fields[i].bytes;
        ucs_status_t status = objrdma_span_check_hex((objrdma_span_t){digits, width}, width, width,
                                                     UCP_OBJRDMA_DIALECT_HIPOBJECT, fields[i].name);
        if (status != UCS_OK) {
            return status;
        }
        if (i == HIP_GID) {
            objrdma_hex_bytes(digits, gid, fields[i].bytes);
        } else {
            values[i] = __builtin_bswap64(objrdma_hex_number(digits, width)) >> (64 - 4 * width);
        }
        digits += width;
    }
    return UCS_OK;
}

static ucs_status_t read_hipobject(const objrdma_span_t *spans, size_t count,
                                   ucp_objrdma_token_attr_t *token)
{
    const ucp_objrdma_dialect_t dialect = UCP_OBJRDMA_DIALECT_HIPOBJECT;
    uint64_t values[HIP_FIELD_COUNT] = {0}, address = 0, length = 0;
    ucs_status_t status = read_packed(spans[0], values, token->host);

    if ((status == UCS_OK) && (count > 1)) {
        status = (count == 3) ? read_suffix(dialect, &spans[1], 1, &address, &length)
                              : bad_token(dialect, "it has %zu fields, not 1 or 3", count);
    }
    if (status != UCS_OK) {
        return status;
    }
    if (values[HIP_TRANSPORT] == 0) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "this is hipObject's token for DC, which is not supported; use RC");
    }
    if (values[HIP_TRANSPORT] != 1) {
        return bad_token(dialect, "its transport is %" PRIx64 ", not 1 (RC)",
                         values[HIP_TRANSPORT]);
    }

    token->dialect = dialect;
    token->address = (address != 0) ? address : values[HIP_ADDRESS];
    token->length = (length != 0) ? length : values[HIP_LENGTH];
    token->rkey = values[HIP_RKEY];
    token->access = BOTH_DIRECTIONS;
    token->port = values[HIP_PORT];
    token->qp_number = values[HIP_QP_NUMBER];
    token->lid = values[HIP_LID];
    return UCS_OK;
}

static ucs_status_t read_ours(const objrdma_span_t *spans, size_t count,
                              ucp_objrdma_token_attr_t *token)
{
    const objrdma_span_t version = spans[2];

    if (objrdma_span_is(version, OBJRDMA_TOKEN_VERSION)) {
        return read_layout(&objrdma_layout_ours, spans, count, token);
    }
    if ((version.length < 2) || (strspn(version.start + 1, "0123456789") != version.length - 1)) {
        return bad_token(UCP_OBJRDMA_DIALECT_OBJRDMA, "its version is not 'v' and a number");
    }
    return objrdma_error(UCS_ERR_UNSUPPORTED,
                         "the token's version is %.*s, and objrdma %s reads " OBJRDMA_TOKEN_VERSION
                         "; run the same release at both ends",
                         (int)((version.length < 16) ? version.length : 16), version.start,
                         PACKAGE_VERSION);
}

/* Tells dialects apart by their rough shape, so that a damaged token's field can be named. */
static ucs_status_t read_any(objrdma_span_t text, ucp_objrdma_token_attr_t *token)
{
    objrdma_span_t spans[OBJRDMA_SPANS_MAX];
    const size_t count = objrdma_span_split(text, spans);

    if (objrdma_span_is(spans[0], "rc") && (count > 1)) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "this is a token of elbencho's RC shim, which is not supported");
    }
    if (objrdma_span_is(spans[2], "ofi1")) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "this is a libfabric token of Ceph, which is not supported");
    }
    if ((spans[2].length > 0) && ((spans[2].start[0] | 0x20) == 'v')) {
        return read_ours(spans, count, token);
    }
    if (spans[0].length > 48) {
        return read_hipobject(spans, count, token);
    }
    if (count == 1) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "bad token: %s",
                             (text.length == 0)
                                 ? "it is empty"
                                 : "it has neither fields between colons nor 88 hex digits");
    }
    if (spans[0].length > 24) {
        return read_layout(&objrdma_layout_hipobject_v3, spans, count, token);
    }
    if ((spans[1].length == 16) && (count == objrdma_layout_ours.count)) {
        return bad_token(UCP_OBJRDMA_DIALECT_OBJRDMA, "its version is not 'v' and a number");
    }
    return read_cuobject(spans, count, token);
}

ucs_status_t ucp_objrdma_token_parse(const char *token, ucp_objrdma_token_attr_t *attr)
{
    ucp_objrdma_token_attr_t all = {0};
    ucs_status_t status;

    if ((token == NULL) || (attr == NULL)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the token or its attributes are NULL");
    }
    if (((status = objrdma_check_fields("ucp_objrdma_token_attr_t", attr->field_mask,
                                        UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID, 0)) != UCS_OK) ||
        ((status = read_any(objrdma_span_unwrap(token), &all)) != UCS_OK) ||
        ((status = check_range(&all)) != UCS_OK)) {
        return status;
    }

#define FILL(bit, member)                                                                          \
    if (attr->field_mask & UCP_OBJRDMA_TOKEN_ATTR_FIELD_##bit) {                                   \
        memcpy(&attr->member, &all.member, sizeof(all.member));                                    \
    }
    FILL(DIALECT, dialect)
    FILL(ADDRESS, address)
    FILL(LENGTH, length)
    FILL(RKEY, rkey)
    FILL(ACCESS, access)
    FILL(FABRIC, fabric)
    FILL(HOST, host)
    FILL(PORT, port)
    FILL(SECRET, secret)
    FILL(QP_NUMBER, qp_number)
    FILL(LID, lid)
    FILL(HAS_GID, has_gid)
#undef FILL
    return UCS_OK;
}
