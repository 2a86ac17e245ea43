/*
 * The messages of hipobj-rc-v2, as headers. docs/s3-dialects.md lists them.
 *
 * A parser returns UCS_ERR_UNSUPPORTED for another protocol or transport, UCS_ERR_INVALID_PARAM
 * for a bad header, and sets ucp_objrdma_last_error. Its strings point into the headers.
 */
#ifndef OBJRDMA_S3_HIPOBJ_WIRE_H
#define OBJRDMA_S3_HIPOBJ_WIRE_H

#include "s3/common/hipobj_header.h"
#include "uct/objrdma/ext/pair_table.h"

#define HIPOBJ_PROTOCOL     "hipobj-rc-v2"
#define HIPOBJ_PREPARE_PATH "/.hipobj-rc/prepare"
#define HIPOBJ_READY_PATH   "/.hipobj-rc/ready"
#define HIPOBJ_CANCEL_PATH  "/.hipobj-rc/cancel"
#define HIPOBJ_MAX_SIZE     0x7fffffffu

#define HIPOBJ_PROTOCOL_HEADER "x-amz-rdma-protocol"
#define HIPOBJ_STATUS_HEADER   "x-amz-rdma-protocol-status"
#define HIPOBJ_MAX_SIZE_HEADER "x-objrdma-max-size" /* on 413 */

/* S3's error code for a transfer whose cookie, length or checksum was wrong. */
#define HIPOBJ_VERIFY_FAILED_CODE "RDMAVerificationFailed"

typedef struct {
    uint8_t bytes[16];
} hipobj_session_id_t;

/* Where the other side may write. */
typedef struct {
    bool is_known;
    uint64_t address;
    uint32_t rkey;
} hipobj_buffer_t;

typedef struct {
    bool is_put;
    const char *target; /* "/bucket/key[?query]", percent-encoded */
    uint64_t size;      /* not 0, but it may be past the limit */
    uint64_t offset;
    uint32_t cookie;
    objrdma_pair_end_t end; /* its number may be 0 until READY */
    s3_digest_t checksum;   /* of a put; may be of the kind NONE */
} hipobj_prepare_t;

/* PREPARE's reply. */
typedef struct {
    hipobj_session_id_t session;
    objrdma_pair_end_t end;
    hipobj_buffer_t buffer; /* for a put */
    bool is_paired;         /* the server's side takes the write already */
    bool takes_parts;
} hipobj_offer_t;

typedef struct {
    hipobj_session_id_t session;
    uint32_t cookie;
    uint32_t qp_number;
    hipobj_buffer_t buffer; /* a get needs it */
} hipobj_ready_t;

/* READY's reply. */
typedef struct {
    uint32_t cookie;
    uint64_t bytes;
    const char *etag; /* these two may be NULL */
    const char *version_id;
    s3_digest_t checksum; /* may be of the kind NONE */
    bool takes_parts;
} hipobj_receipt_t;

ucs_status_t hipobj_check_protocol(const s3_fields_t *headers);

ucs_status_t hipobj_parse_prepare(const s3_fields_t *headers, hipobj_prepare_t *prepare);
ucs_status_t hipobj_parse_offer(const s3_fields_t *headers, hipobj_offer_t *offer);
ucs_status_t hipobj_parse_ready(const s3_fields_t *headers, hipobj_ready_t *ready);
ucs_status_t hipobj_parse_receipt(const s3_fields_t *headers, hipobj_receipt_t *receipt);
ucs_status_t hipobj_parse_cancel(const s3_fields_t *headers, hipobj_session_id_t *session);

/* Each adds to `fields`. */
void hipobj_write_prepare(const hipobj_prepare_t *prepare, s3_fields_t *fields);
void hipobj_write_offer(const hipobj_offer_t *offer, s3_fields_t *fields);
void hipobj_write_ready(const hipobj_ready_t *ready, s3_fields_t *fields);
void hipobj_write_receipt(const hipobj_receipt_t *receipt, s3_fields_t *fields);
void hipobj_write_cancel(const hipobj_session_id_t *session, s3_fields_t *fields);

#endif
