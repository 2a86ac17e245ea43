/*
 * The S3 control plane of the object client. A put or get is cut into pieces. Each piece finds its
 * own way, by token, by a paired queue pair or in an HTTP body, and they retire in order.
 * Functions that return bool say whether they got further; a failure is noted in the request.
 */
#ifndef OBJRDMA_S3_CLIENT_H
#define OBJRDMA_S3_CLIENT_H

#include "s3/client/http.h"

#include "s3/api/s3.h"
#include "s3/client/hipobj.h"
#include "s3/common/crc.h"

#define S3_LEAST_PART (5 * OBJRDMA_MIB)

/* Where the last listing stopped, so that the next page continues it. */
typedef struct {
    char *question; /* its bucket, prefix, delimiter and last name */
    char *token;
} s3_cursor_t;

typedef struct {
    struct ucp_objrdma_client super;
    s3_http_t http;
    ucp_objrdma_s3_rdma_t rdma;
    ucp_objrdma_dialect_t dialect;
    size_t part_size; /* 0 unless the caller chose one */
    unsigned parallel;
    size_t staging_size;
    size_t lockable_size; /* our share of `ulimit -l` */
    ucp_objrdma_s3_notice_t notice;
    void *notice_arg;

    /* What the server has shown. */
    bool is_proved; /* a transfer has gone by token, so a PutObject may carry one */
    bool is_mixed;  /* no proof counts */
    bool takes_paired_parts;
    bool hides_sizes;       /* its ranges have no Content-Range, so each get needs a HEAD */
    double rdma_resumes_at; /* under auto, after a fall-back */
    double parts_resume_at; /* some servers decline only parts */
    bool has_told_of_fallback;
    char witness_bucket[UCP_OBJRDMA_BUCKET_MAX + 1]; /* an object that a probe can read, or "" */
    char witness_key[UCP_OBJRDMA_KEY_MAX + 1];

    objrdma_pairing_t *pairing; /* opened for hipObject's first piece */
    unsigned pieces;            /* of all requests */
    uint64_t piece_bytes;
    s3_cursor_t cursor;
} s3_client_t;

typedef enum {
    S3_REQUEST_WAIT_TURN,
    S3_REQUEST_START,
    S3_REQUEST_WAIT_ANSWER,      /* of a HEAD, a delete or a list */
    S3_REQUEST_WAIT_EXPLANATION, /* of a HEAD's refusal, which has no body */
    S3_REQUEST_WAIT_FIRST_PIECE,
    S3_REQUEST_WAIT_PROBE,
    S3_REQUEST_WAIT_UPLOAD_ID,
    S3_REQUEST_WAIT_PIECES,
    S3_REQUEST_WAIT_CLOSING, /* Complete, or the HEAD that shows that a get saw one version */
    S3_REQUEST_DONE
} s3_request_state_t;

typedef struct {
    char *id; /* NULL unless one is open */
    bool has_checksums;
    bool has_whole_checksum;
    s3_text_t parts; /* as Complete lists them */
} s3_upload_t;

typedef struct {
    struct ucp_objrdma_request super;
    s3_client_t *client;
    s3_request_state_t state;
    s3_call_t *call;
    ucp_objrdma_s3_result_t result;
    char etag[S3_TAG_MAX + 1];
    char version_id[S3_TAG_MAX + 1];
    char error_code[sizeof(((s3_error_t *)0)->code)];

    ucs_list_link_t pieces; /* in the order of their bytes */
    struct s3_piece *probe;
    uint64_t piece_size;
    uint64_t cut_bytes;
    unsigned cut_pieces;
    bool has_cut_last;
    bool sees_bytes; /* all of them pass through host memory */
    bool lacks_crc;  /* of some piece in device memory */

    /* Put. */
    s3_upload_t upload;
    uint32_t filled_crc;
    objrdma_failure_t blemish; /* to fail with once the object has been repaired */

    /* Get. */
    s3_digest_t stored_checksum;
    s3_checksum_t checksum; /* of that kind, unless it is CRC32C */
    bool lacks_size;        /* it has skipped its HEAD, and no answer has said what that would */
    bool needs_head;
    bool has_unverified_piece;
    bool has_unpinned_piece; /* one that the server did not tie to the ETag */
    unsigned restarts;       /* also of a list, after an empty page */

    bool continues_cursor; /* a list */
} s3_request_t;

typedef enum {
    S3_PIECE_WAIT_FILLING,
    S3_PIECE_START,
    S3_PIECE_WAIT_BACKOFF,
    S3_PIECE_WAIT_PLAIN_REPLY,
    S3_PIECE_WAIT_TOKEN_REPLY,
    S3_PIECE_WAIT_SIZE, /* that the server has stored, after a reply that proved nothing */
    S3_PIECE_WAIT_EXCHANGE,
    S3_PIECE_DONE
} s3_piece_state_t;

typedef struct s3_piece {
    ucs_list_link_t link;
    s3_request_t *request;
    s3_piece_state_t state;
    bool is_put;
    uint64_t offset; /* in the payload */
    uint64_t length;
    uint64_t room;      /* what it counts for in the client's budget */
    uint64_t delivered; /* to a get's sink */
    unsigned number;    /* from 1 */
    uint32_t crc;
    bool has_crc;
    bool is_verified;
    char etag[S3_TAG_MAX + 1];

    ucp_objrdma_pin_h staged;  /* host memory of the pool, if the bytes are not in the caller's */
    ucp_objrdma_pin_h slice;   /* of a caller's buffer: a window to itself, to revoke by itself */
    ucp_objrdma_pin_h exposed; /* whose token is out */
    unsigned exposed_opening;

    s3_call_t *call;
    hipobj_exchange_t *exchange;
    bool goes_plain;
    objrdma_failure_t refusal; /* of its RDMA request, which is to blame if HTTP then works */
    unsigned failures;
    unsigned busy_answers;
    double retry_at;
} s3_piece_t;

#define s3_fail(request, outcome, ...)                                                             \
    objrdma_fail(&(request)->super.failure, OBJRDMA_OUTCOME(outcome), __VA_ARGS__)

static inline bool s3_has_failed(const s3_request_t *request)
{
    return objrdma_failed(&request->super.failure);
}

static inline const char *s3_server(const s3_request_t *request)
{
    return request->client->http.endpoint.authority;
}

/* plane.c */
extern const objrdma_plane_t s3_plane;

/* The start of a call on the request's object. */
s3_ask_t s3_request_ask(const s3_request_t *request, const char *method);

/* Starts `ask` in place of the call that `*call_p` had. Returns true. */
bool s3_request_call(s3_request_t *request, s3_ask_t *ask, s3_call_t **call_p);

void s3_request_take_error(s3_request_t *request, const s3_error_t *error);

/* Whether the call has ended well. If it has ended badly, so does the request. */
bool s3_request_has_answer(s3_request_t *request, const s3_call_t *call);

/* Takes the ETag and the version id of what the request reads, or has stored. */
void s3_request_name_version(s3_request_t *request, const char *etag, const char *version_id);

/* lookup.c, list.c, get.c, put.c */
bool s3_stat_step(s3_request_t *request);
bool s3_delete_step(s3_request_t *request);
bool s3_list_step(s3_request_t *request);
bool s3_get_step(s3_request_t *request);
bool s3_put_step(s3_request_t *request);

/* Whether the object has the version that the caller asked for, if any. */
bool s3_request_has_wanted_version(s3_request_t *request);

/* Sees each reply to a piece first. False if the get has to start again, with a HEAD. */
bool s3_get_learn_size(s3_request_t *request, const s3_reply_t *reply);

/* upload.c: the calls of a multipart upload, which are the request's own. */
bool s3_upload_create(s3_request_t *request);
bool s3_upload_take_id(s3_request_t *request);
void s3_upload_add_part(s3_request_t *request, const s3_piece_t *piece);
bool s3_upload_complete(s3_request_t *request);
bool s3_upload_take_result(s3_request_t *request);

/* Aborts what is open, in the background. */
void s3_upload_end(s3_request_t *request);

/* route.c: when RDMA is tried, and what follows when it does not work. */
bool s3_route_tries_rdma(const s3_client_t *client, bool for_parts);

/* The largest piece that the dialect and the port can carry. */
uint64_t s3_route_largest(s3_client_t *client, bool is_put);

typedef enum {
    S3_PAUSE_NOTHING,
    S3_PAUSE_PARTS,
    S3_PAUSE_ALL
} s3_pause_t;

/* Says that the client falls back, the first time. */
void s3_route_pause(s3_client_t *client, s3_pause_t pause, const char *cause);

/* Sends the piece over HTTP, or fails it if RDMA is required. Both return true. */
bool s3_route_fall_back(s3_piece_t *piece, s3_pause_t pause, const char *cause);

/* After a failed attempt by RDMA, whose window is closed: another, or HTTP, or the end. */
bool s3_route_recover(s3_piece_t *piece, const s3_error_t *error);

/* piece.c */

/* The size of this request's pieces, before S3's limit on their number. */
uint64_t s3_piece_usual_size(s3_request_t *request, bool is_put);

/* Cuts the next one, or returns NULL while the client has enough in flight. */
s3_piece_t *s3_piece_cut(s3_request_t *request, uint64_t length);
s3_piece_t *s3_piece_create_probe(s3_request_t *request);

/* Advances all of the request's. */
bool s3_pieces_step(s3_request_t *request);
bool s3_piece_step(s3_piece_t *piece);

/* The oldest, if it is done. */
s3_piece_t *s3_pieces_first_done(s3_request_t *request);

/* Counts it in the request's result, and frees it. */
void s3_piece_retire(s3_piece_t *piece);

/* Nothing touches its memory afterwards. */
void s3_piece_free(s3_piece_t *piece);
void s3_pieces_free(s3_request_t *request);

/* transfer.c: a piece as a GetObject, a PutObject or an UploadPart. */
s3_ask_t s3_transfer_ask(const s3_piece_t *piece);
bool s3_transfer_send_plain(s3_piece_t *piece);
bool s3_transfer_take_plain_reply(s3_piece_t *piece);

/* Whether a get's answer, with an ETag or NULL, is of the version that it reads. */
bool s3_transfer_is_same_version(s3_piece_t *piece, const char *etag);

/* Compares the bytes with the server's checksum of them, which may be of the kind NONE. */
bool s3_transfer_matches(s3_piece_t *piece, const s3_digest_t *checksum);

/* Its bytes have moved. The ETag and the version id count for a put, and may be NULL. */
bool s3_transfer_finish(s3_piece_t *piece, const char *etag, const char *version_id);

/* Takes a get's bytes from the body of its call, if they are the right ones, and finishes. */
bool s3_transfer_take_body(s3_piece_t *piece);

static inline bool s3_piece_is_part(const s3_piece_t *piece)
{
    return piece->is_put && (piece->request->upload.id != NULL);
}

static inline const char *s3_piece_header(const s3_piece_t *piece, const char *name)
{
    return s3_fields_header(&piece->call->reply.headers, name);
}

/* token.c */
bool s3_token_send(s3_piece_t *piece);
bool s3_token_take_reply(s3_piece_t *piece);
bool s3_token_take_size(s3_piece_t *piece);

/* paired.c */
ucs_status_t s3_paired_open(s3_client_t *client);
bool s3_paired_start(s3_piece_t *piece);
bool s3_paired_step(s3_piece_t *piece);
void s3_paired_stop(s3_piece_t *piece);

/* memory.c */

/* NULL for bytes that lie on a device. */
char *s3_memory_host(const s3_piece_t *piece);
ucp_objrdma_window_params_t s3_memory_describe(const s3_piece_t *piece);

/* Gives the piece host memory of the pool, with a copy of a put's bytes. */
bool s3_memory_stage(s3_piece_t *piece);

/* Copies a get's staged bytes to the caller's memory, if that is where they go. */
bool s3_memory_unstage(s3_piece_t *piece);

/* Opens a window, on a copy if it must. False with the cause in ucp_objrdma_last_error. */
bool s3_memory_expose(s3_piece_t *piece, char *token);

/* Ends that. `is_in_use`: the server has not said that it is done, so the window is revoked. */
void s3_memory_withdraw(s3_piece_t *piece, bool is_in_use);

/* Whether the token that is out was revoked for another piece's sake. */
bool s3_memory_was_revoked(const s3_piece_t *piece);

void s3_memory_release(s3_piece_t *piece);

#endif
