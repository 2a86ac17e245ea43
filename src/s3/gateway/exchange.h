/* A request's state, and the steps that it passes: authenticate, route, begin, body, run, reply. */
#ifndef OBJRDMA_S3_GATEWAY_EXCHANGE_H
#define OBJRDMA_S3_GATEWAY_EXCHANGE_H

#include "s3/common/xml.h"
#include "s3/gateway/chunks.h"
#include "s3/gateway/objects.h"
#include "s3/gateway/state.h"

#define GATEWAY_HEADERS_MAX  16384
#define GATEWAY_DOCUMENT_MAX ((size_t)4 << 20)

typedef enum {
    GATEWAY_LEVEL_SERVICE,
    GATEWAY_LEVEL_BUCKET,
    GATEWAY_LEVEL_OBJECT
} gateway_level_t;

enum {
    GATEWAY_ROUTE_WRITES = 1 << 0,
    GATEWAY_ROUTE_COPIES = 1 << 1, /* it has x-amz-copy-source */
    GATEWAY_ROUTE_PUBLIC = 1 << 2,
    GATEWAY_ROUTE_HIPOBJ = 1 << 3
};

typedef struct {
    const char *name;
    const char *method;
    gateway_level_t level;
    unsigned flags;
    void (*run)(gateway_request_t *request);
    const char *selector;   /* a parameter that must be there, or the whole path; or NULL */
    const char *parameters; /* all that it knows, or NULL */
    void (*begin)(gateway_request_t *request); /* before the body, or NULL */
} gateway_route_t;

typedef struct {
    bool is_there;
    uint64_t size; /* once decoded, or UCP_OBJRDMA_SIZE_UNKNOWN */
    bool is_chunked;
    gateway_chunks_t chunks;
    s3_checksum_t sha256;
    s3_digest_t signed_sha256;
    s3_text_t document; /* unless a writer takes the body */
} gateway_body_t;

/* Work that may outlast a client's patience, and is done while the reply keeps the line alive. */
typedef struct gateway_job {
    /* Does about GATEWAY_JOB_STEP bytes. Returns true once it has set the reply's XML or failed. */
    bool (*step)(struct gateway_job *job, gateway_request_t *request);
    void (*destroy)(struct gateway_job *job);
} gateway_job_t;

#define GATEWAY_JOB_STEP ((uint64_t)32 << 20)

typedef struct {
    unsigned status;
    s3_fields_t headers;
    const char *type; /* of `text`; NULL for XML, whose prolog is added */
    s3_text_t text;
    size_t sent;
    bool has_object; /* the body is this range of the request's reader */
    gateway_range_t range;
    gateway_job_t *job;
} gateway_reply_t;

struct gateway_request {
    gateway_t *gateway;
    struct MHD_Connection *connection;
    uint64_t id;
    double started_at;
    bool has_begun;
    char method[16];
    char *uri;           /* as it was sent */
    s3_fields_t headers; /* their names are in lower case */
    gateway_target_t target;
    const gateway_route_t *route; /* never NULL */

    bool is_signed;
    s3_signer_t signer;
    s3_signature_t signature;

    gateway_body_t body;
    uint64_t ignored_bytes; /* of the body, after a failure */
    gateway_reader_t *reader;
    gateway_writer_t *writer;
    const char *token; /* that is to be served */
    uint32_t moved_crc32c;
    gateway_reply_t reply;
    gateway_error_t error;

    /* For the log. */
    char client[GATEWAY_URL_MAX];
    gateway_path_t path;
    uint64_t bytes;
    char *names;
    gateway_error_t decline; /* why a get's token was not served */
};

/* request.c */

gateway_request_t *gateway_request_create(gateway_t *gateway, struct MHD_Connection *connection,
                                          const char *uri);
void gateway_request_destroy(gateway_request_t *request);

/* All that comes before the body, and all that comes after it. Each may fill the error. */
void gateway_request_begin(gateway_request_t *request);
void gateway_request_run(gateway_request_t *request);

/* auth.c */

bool gateway_authenticate(gateway_request_t *request);

/* routes.c */

/* The last one stands for every call that the gateway does not know. */
extern const gateway_route_t gateway_routes[];
extern const size_t gateway_route_count;

const gateway_route_t *gateway_route_find(const gateway_request_t *request);

/* Refuses what the route would not honour. */
bool gateway_route_check(gateway_request_t *request);

/* body.c */

bool gateway_body_start(gateway_request_t *request);
bool gateway_body_feed(gateway_request_t *request, const char *data, size_t length);
bool gateway_body_finish(gateway_request_t *request);
void gateway_body_free(gateway_body_t *body);

/* The body, if it is XML with this root and has the digests that `claims` give. Else NULL. */
s3_xml_t *gateway_body_xml(gateway_request_t *request, const char *root, const s3_fields_t *claims);

/* document.c */

/* Start and end the reply's document. */
s3_text_t *gateway_reply_open(gateway_request_t *request, const char *root);
void gateway_reply_close(gateway_request_t *request, const char *root);

/* An element for people to read: percent-encoded, if XML cannot hold it. */
void gateway_xml_add_readable(s3_text_t *text, const char *name, const char *value);

void gateway_xml_add_checksum(s3_text_t *text, const gateway_checksum_t *checksum);
void gateway_reply_checksum(gateway_request_t *request, const gateway_checksum_t *checksum);

/* reply.c */

/* False if the connection must be closed instead. */
bool gateway_reply_send(gateway_request_t *request);

/* token.c */

/* In any header and dialect, served or not. */
bool gateway_has_token(const gateway_request_t *request);

/* Sets `token` if the request has one that can be tried. False if the request has failed. */
bool gateway_token_screen(gateway_request_t *request, bool is_put, uint64_t *length_p);

/*
 * Fills the request's writer, or sends a range of its reader, through the token. False if that
 * has failed, or if a get was declined, which leaves the error alone.
 */
bool gateway_token_move(gateway_request_t *request, gateway_range_t range);

/* Adds the headers of a transfer that is done. */
void gateway_token_confirm(gateway_request_t *request, uint64_t bytes);

/* transfer.c */

/* Has the mover do it, and sleeps until it has ended. */
void gateway_transfer(gateway_request_t *request, gateway_range_t range, objrdma_report_t *report);

/* The routes. */

void gateway_list_buckets(gateway_request_t *request);
void gateway_create_bucket(gateway_request_t *request);
void gateway_head_bucket(gateway_request_t *request);
void gateway_delete_bucket(gateway_request_t *request);
void gateway_get_location(gateway_request_t *request);
void gateway_get_versioning(gateway_request_t *request);
void gateway_list_objects(gateway_request_t *request);
void gateway_list_uploads(gateway_request_t *request);
void gateway_delete_objects(gateway_request_t *request);
void gateway_get_object(gateway_request_t *request);
void gateway_head_object(gateway_request_t *request);
void gateway_get_tagging(gateway_request_t *request);
void gateway_begin_put(gateway_request_t *request);
void gateway_put(gateway_request_t *request);
void gateway_copy(gateway_request_t *request);
void gateway_delete_object(gateway_request_t *request);
void gateway_create_upload(gateway_request_t *request);
void gateway_list_parts(gateway_request_t *request);
void gateway_complete_upload(gateway_request_t *request);
void gateway_abort_upload(gateway_request_t *request);
void gateway_get_metrics(gateway_request_t *request);

#endif
