#include "s3/common/hipobj_wire.h"

#include "s3/common/protocol.h"
#include "s3/common/words.h"
#include "token/token.h"

#include <inttypes.h>
#include <string.h>

#define THEIRS(name) "x-amz-rdma-" name
#define OURS(name)   "x-objrdma-" name /* other programs ignore these */

#define PARTS_CAPABILITY "mp"
#define REPLY_PREFIX     "200:"

enum {
    MAX_24_BITS = 0xffffff,
    TOKEN_DIGITS = 88,
    LEAST_MTU = 256,
    MOST_MTU = 4096
};

/* ---- What several messages share ---- */

static bool lists(const s3_fields_t *headers, const char *name, const char *word)
{
    return s3_list_has(s3_fields_header(headers, name), ", \t", word);
}

ucs_status_t hipobj_check_protocol(const s3_fields_t *headers)
{
    if (lists(headers, HIPOBJ_PROTOCOL_HEADER, HIPOBJ_PROTOCOL)) {
        return UCS_OK;
    }
    hipobj_bad_header(headers, HIPOBJ_PROTOCOL_HEADER, HIPOBJ_PROTOCOL);
    return UCS_ERR_UNSUPPORTED;
}

static void write_protocol(s3_fields_t *fields)
{
    s3_fields_add(fields, HIPOBJ_PROTOCOL_HEADER, HIPOBJ_PROTOCOL);
}

/* All zeros stands for the reader's own adapter. */
static ucs_status_t read_token(const s3_fields_t *headers, const char *name, const char *prefix,
                               objrdma_pair_end_t *end)
{
    ucp_objrdma_token_attr_t token = {.field_mask = OBJRDMA_TOKEN_ALL_FIELDS};
    const char *text = s3_fields_header(headers, name);

    if ((text == NULL) || (strncmp(text, prefix, strlen(prefix)) != 0)) {
        return hipobj_bad_header(headers, name,
                                 (*prefix != '\0') ? REPLY_PREFIX " and a token" : "a token");
    }
    text += strlen(prefix);
    if (strspn(text, "0") == TOKEN_DIGITS && (text[TOKEN_DIGITS] == '\0')) {
        return UCS_OK;
    }

    OBJRDMA_TRY(ucp_objrdma_token_parse(text, &token));
    if ((token.dialect != UCP_OBJRDMA_DIALECT_HIPOBJECT) || (token.qp_number > MAX_24_BITS)) {
        return hipobj_bad_header(headers, name, "hipObject's token for an RC queue pair");
    }
    memcpy(end->gid, token.host, sizeof(end->gid));
    end->lid = token.lid;
    end->port = (uint8_t)token.port;
    end->qp_number = token.qp_number;
    return UCS_OK;
}

static ucs_status_t read_end(const s3_fields_t *headers, const char *name, const char *prefix,
                             objrdma_pair_end_t *end)
{
    uint64_t mtu = 0;

    OBJRDMA_TRY(read_token(headers, name, prefix, end));
    OBJRDMA_TRY(hipobj_read_hex32(headers, THEIRS("psn"), 1, MAX_24_BITS, &end->psn));
    if (s3_fields_header(headers, OURS("mtu")) != NULL) {
        OBJRDMA_TRY(hipobj_read_decimal(headers, OURS("mtu"), &mtu));
        if ((mtu < LEAST_MTU) || (mtu > MOST_MTU) || ((mtu & (mtu - 1)) != 0)) {
            return hipobj_bad_header(headers, OURS("mtu"), "256, 512, 1024, 2048 or 4096");
        }
    }
    end->mtu = (uint32_t)mtu;
    return UCS_OK;
}

/* The token names no memory: that has headers of its own. */
static void write_end(s3_fields_t *fields, const char *name, const char *prefix,
                      const objrdma_pair_end_t *end)
{
    ucp_objrdma_token_attr_t token = {.dialect = UCP_OBJRDMA_DIALECT_HIPOBJECT,
                                      .port = end->port,
                                      .qp_number = end->qp_number,
                                      .lid = end->lid};
    char text[UCP_OBJRDMA_TOKEN_MAX] = "";

    memcpy(token.host, end->gid, sizeof(token.host));
    objrdma_token_format(&token, text, sizeof(text));
    s3_fields_printf(fields, name, "%s%s", prefix, text);
    s3_fields_printf(fields, THEIRS("psn"), "%06" PRIx32, end->psn);
    if (end->mtu != 0) {
        s3_fields_printf(fields, OURS("mtu"), "%" PRIu32, end->mtu);
    }
}

static ucs_status_t read_cookie(const s3_fields_t *headers, uint32_t *cookie_p)
{
    return hipobj_read_hex32(headers, THEIRS("cookie"), 1, UINT32_MAX, cookie_p);
}

static void write_cookie(s3_fields_t *fields, uint32_t cookie)
{
    s3_fields_printf(fields, THEIRS("cookie"), "%08" PRIx32, cookie);
}

static ucs_status_t read_buffer(const s3_fields_t *headers, hipobj_buffer_t *buffer)
{
    buffer->is_known = (s3_fields_header(headers, THEIRS("mr-addr")) != NULL) ||
                       (s3_fields_header(headers, THEIRS("mr-rkey")) != NULL);
    if (!buffer->is_known) {
        return UCS_OK;
    }
    OBJRDMA_TRY(hipobj_read_hex(headers, THEIRS("mr-addr"), 0, UINT64_MAX - HIPOBJ_MAX_SIZE,
                                &buffer->address));
    return hipobj_read_hex32(headers, THEIRS("mr-rkey"), 0, UINT32_MAX, &buffer->rkey);
}

static void write_queue_pair(s3_fields_t *fields, uint32_t number, const hipobj_buffer_t *buffer)
{
    s3_fields_printf(fields, THEIRS("qpn"), "%" PRIx32, number);
    if (buffer->is_known) {
        s3_fields_printf(fields, THEIRS("mr-addr"), "%" PRIx64, buffer->address);
        s3_fields_printf(fields, THEIRS("mr-rkey"), "%" PRIx32, buffer->rkey);
    }
}

static bool read_takes_parts(const s3_fields_t *headers)
{
    return lists(headers, THEIRS("capabilities"), PARTS_CAPABILITY);
}

static void write_text(s3_fields_t *fields, const char *name, const char *text)
{
    if (text != NULL) {
        s3_fields_add(fields, name, text);
    }
}

static void write_takes_parts(s3_fields_t *fields, bool takes_parts)
{
    write_text(fields, THEIRS("capabilities"), takes_parts ? PARTS_CAPABILITY : NULL);
}

/* ---- CANCEL, with which every message of a session begins ---- */

ucs_status_t hipobj_parse_cancel(const s3_fields_t *headers, hipobj_session_id_t *session)
{
    const char *text = s3_fields_header(headers, THEIRS("session"));

    OBJRDMA_TRY(hipobj_check_protocol(headers));
    if ((text == NULL) || (strlen(text) != 2 * sizeof(session->bytes)) ||
        !s3_hex_decode(text, session->bytes, sizeof(session->bytes))) {
        return hipobj_bad_header(headers, THEIRS("session"), "32 hex digits");
    }
    return UCS_OK;
}

void hipobj_write_cancel(const hipobj_session_id_t *session, s3_fields_t *fields)
{
    char text[S3_HEX_SIZE(sizeof(session->bytes))];

    s3_hex_encode(session->bytes, sizeof(session->bytes), text);
    write_protocol(fields);
    s3_fields_add(fields, THEIRS("session"), text);
}

/* ---- PREPARE and its reply ---- */

static ucs_status_t read_operation(const s3_fields_t *headers, hipobj_prepare_t *prepare)
{
    const char *operation = s3_fields_header(headers, THEIRS("op"));

    prepare->is_put = s3_is_word(operation, "PUT");
    if (!prepare->is_put && !s3_is_word(operation, "GET")) {
        return hipobj_bad_header(headers, THEIRS("op"), "GET or PUT");
    }

    prepare->target = s3_fields_header(headers, THEIRS("target"));
    if ((prepare->target == NULL) || (prepare->target[0] != '/')) {
        return hipobj_bad_header(headers, THEIRS("target"), "/bucket/key");
    }

    OBJRDMA_TRY(hipobj_read_decimal(headers, THEIRS("size"), &prepare->size));
    if (prepare->size == 0) {
        return hipobj_bad_header(headers, THEIRS("size"), "at least 1");
    }
    return (s3_fields_header(headers, THEIRS("offset")) == NULL)
               ? UCS_OK
               : hipobj_read_decimal(headers, THEIRS("offset"), &prepare->offset);
}

ucs_status_t hipobj_parse_prepare(const s3_fields_t *headers, hipobj_prepare_t *prepare)
{
    *prepare = (hipobj_prepare_t){0};
    OBJRDMA_TRY(hipobj_check_protocol(headers));
    OBJRDMA_TRY(read_operation(headers, prepare));
    OBJRDMA_TRY(read_cookie(headers, &prepare->cookie));
    OBJRDMA_TRY(read_end(headers, S3_TOKEN_HEADER, "", &prepare->end));
    return hipobj_read_checksum(headers, OURS("checksum"), &prepare->checksum);
}

void hipobj_write_prepare(const hipobj_prepare_t *prepare, s3_fields_t *fields)
{
    write_protocol(fields);
    s3_fields_add(fields, THEIRS("op"), prepare->is_put ? "PUT" : "GET");
    s3_fields_add(fields, THEIRS("target"), prepare->target);
    s3_fields_printf(fields, THEIRS("size"), "%" PRIu64, prepare->size);
    s3_fields_printf(fields, THEIRS("offset"), "%" PRIu64, prepare->offset);
    write_cookie(fields, prepare->cookie);
    write_end(fields, S3_TOKEN_HEADER, "", &prepare->end);
    hipobj_write_checksum(fields, OURS("checksum"), &prepare->checksum);
}

ucs_status_t hipobj_parse_offer(const s3_fields_t *headers, hipobj_offer_t *offer)
{
    uint32_t number;

    *offer = (hipobj_offer_t){.is_paired = lists(headers, OURS("state"), "paired"),
                              .takes_parts = read_takes_parts(headers)};
    OBJRDMA_TRY(hipobj_parse_cancel(headers, &offer->session));
    OBJRDMA_TRY(read_end(headers, S3_REPLY_HEADER, REPLY_PREFIX, &offer->end));
    OBJRDMA_TRY(hipobj_read_hex32(headers, THEIRS("qpn"), 1, MAX_24_BITS, &number));
    if ((offer->end.qp_number != 0) && (offer->end.qp_number != number)) {
        return hipobj_bad_header(headers, THEIRS("qpn"), "the token's number");
    }
    offer->end.qp_number = number;
    return read_buffer(headers, &offer->buffer);
}

void hipobj_write_offer(const hipobj_offer_t *offer, s3_fields_t *fields)
{
    hipobj_write_cancel(&offer->session, fields);
    write_end(fields, S3_REPLY_HEADER, REPLY_PREFIX, &offer->end);
    write_queue_pair(fields, offer->end.qp_number, &offer->buffer);
    write_takes_parts(fields, offer->takes_parts);
    write_text(fields, OURS("state"), offer->is_paired ? "paired" : NULL);
}

/* ---- READY and its reply ---- */

ucs_status_t hipobj_parse_ready(const s3_fields_t *headers, hipobj_ready_t *ready)
{
    *ready = (hipobj_ready_t){0};
    OBJRDMA_TRY(hipobj_parse_cancel(headers, &ready->session));
    OBJRDMA_TRY(read_cookie(headers, &ready->cookie));
    OBJRDMA_TRY(hipobj_read_hex32(headers, THEIRS("qpn"), 1, MAX_24_BITS, &ready->qp_number));
    return read_buffer(headers, &ready->buffer);
}

void hipobj_write_ready(const hipobj_ready_t *ready, s3_fields_t *fields)
{
    hipobj_write_cancel(&ready->session, fields);
    write_cookie(fields, ready->cookie);
    write_queue_pair(fields, ready->qp_number, &ready->buffer);
}

ucs_status_t hipobj_parse_receipt(const s3_fields_t *headers, hipobj_receipt_t *receipt)
{
    *receipt = (hipobj_receipt_t){.etag = s3_fields_header(headers, THEIRS("etag")),
                                  .version_id = s3_fields_header(headers, THEIRS("version-id")),
                                  .takes_parts = read_takes_parts(headers)};
    OBJRDMA_TRY(hipobj_check_protocol(headers));
    OBJRDMA_TRY(read_cookie(headers, &receipt->cookie));
    OBJRDMA_TRY(hipobj_read_decimal(headers, S3_BYTES_HEADER, &receipt->bytes));
    return hipobj_read_checksum(headers, S3_CHECKSUM_HEADER, &receipt->checksum);
}

void hipobj_write_receipt(const hipobj_receipt_t *receipt, s3_fields_t *fields)
{
    write_protocol(fields);
    write_cookie(fields, receipt->cookie);
    s3_fields_printf(fields, S3_BYTES_HEADER, "%" PRIu64, receipt->bytes);
    write_text(fields, THEIRS("etag"), receipt->etag);
    write_text(fields, THEIRS("version-id"), receipt->version_id);
    hipobj_write_checksum(fields, S3_CHECKSUM_HEADER, &receipt->checksum);
    write_takes_parts(fields, receipt->takes_parts);
}
