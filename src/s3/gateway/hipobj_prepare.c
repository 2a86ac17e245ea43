/* PREPARE. It takes all that the transfer will need, so that a refusal comes before any byte. */
#include "object/budget.h"
#include "s3/gateway/hipobj_routes.h"
#include "s3/gateway/hipobj_transfer.h"

#include <inttypes.h>

static bool check_size(gateway_request_t *request, uint64_t size, uint64_t largest)
{
    if (size <= largest) {
        return true;
    }
    gateway_reply_header(request, HIPOBJ_MAX_SIZE_HEADER, "%" PRIu64, largest);
    return gateway_fail(gateway_error_of(request), GATEWAY_KIND(413, "EntityTooLarge"),
                        "one session takes at most %" PRIu64 " bytes, not %" PRIu64
                        "; use parts or ranges",
                        largest, size);
}

/* A put is one write into staging. A get goes through it piece by piece. */
static uint64_t largest_size(const hipobj_server_t *server, bool is_put, uint32_t max_message)
{
    return is_put ? objrdma_least(objrdma_least(server->limits.staging_size, max_message),
                                  HIPOBJ_MAX_SIZE)
                  : HIPOBJ_MAX_SIZE;
}

static size_t staging_for(const hipobj_server_t *server, const hipobj_prepare_t *prepare)
{
    return prepare->is_put ? prepare->size
                           : objrdma_least(prepare->size, HIPOBJ_GET_CHUNKS * server->chunk_size);
}

static bool open_object(const hipobj_server_t *server, hipobj_session_t *session,
                        gateway_error_t *error)
{
    const hipobj_prepare_t *prepare = &session->prepare;
    const gateway_target_t *target = &session->target;

    if ((target->bucket[0] == '\0') || (target->key[0] == '\0')) {
        return gateway_fail(error, GATEWAY_INVALID_ARGUMENT, "the target must be /bucket/key");
    }
    if (prepare->is_put) {
        session->writer = gateway_writer_open(server->gateway, target, prepare->size, error);
        return session->writer != NULL;
    }

    /* Such as a version or a part, for which the newest whole object would be the wrong bytes. */
    if (target->query.count > 0) {
        return gateway_fail(error, GATEWAY_NOT_IMPLEMENTED, "a get's target takes no query");
    }
    session->reader = gateway_reader_open(server->gateway, target, error);
    if (session->reader == NULL) {
        return false;
    }

    const uint64_t size = gateway_reader_size(session->reader);
    return ((prepare->offset <= size) && (prepare->size <= size - prepare->offset)) ||
           gateway_fail(error, GATEWAY_INVALID_RANGE,
                        "%" PRIu64 " bytes at offset %" PRIu64
                        " pass the end of an object of %" PRIu64,
                        prepare->size, prepare->offset, size);
}

/* A peer that cannot be reached is for HTTP. What the device lacks now it may have later. */
static bool has_succeeded(gateway_request_t *request, ucs_status_t status)
{
    if (status == UCS_ERR_UNREACHABLE) {
        return hipobj_decline(request, ucp_objrdma_last_error());
    }
    return (status == UCS_OK) || gateway_fail(gateway_error_of(request), GATEWAY_SLOW_DOWN, "%s",
                                              ucp_objrdma_last_error());
}

static bool may_reach(const hipobj_server_t *server, gateway_request_t *request,
                      const hipobj_session_t *session)
{
    const objrdma_pair_end_t *peer = &session->prepare.end;
    const objrdma_pair_end_t *target = objrdma_pair_has_gid(peer) ? peer : &session->pair.own;

    return gateway_may_dial(server->gateway, target->gid) ||
           hipobj_decline(request, "the token's GID is outside the networks that may be dialled");
}

static bool open_pair(const hipobj_server_t *server, gateway_request_t *request,
                      hipobj_session_t *session)
{
    const hipobj_prepare_t *prepare = &session->prepare;
    objrdma_pair_t *pair = &session->pair;
    const ucp_objrdma_window_params_t staging = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                      UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .address = session->staging,
        .length = session->staging_size,
        .access = prepare->is_put ? UCP_OBJRDMA_ACCESS_WRITE : UCP_OBJRDMA_ACCESS_READ,
    };

    /* The protocol pairs on READY. Doing it now spares a put's write from waiting for that. */
    session->is_paired = prepare->end.qp_number != 0;
    return has_succeeded(request, objrdma_pair_open(server->pairing, &prepare->end, pair)) &&
           may_reach(server, request, session) &&
           check_size(request, prepare->size,
                      largest_size(server, prepare->is_put, pair->max_message)) &&
           has_succeeded(request, objrdma_pair_pin(pair, &staging)) &&
           (!session->is_paired ||
            has_succeeded(request, objrdma_pair_connect(pair, &prepare->end)));
}

static void write_offer(const hipobj_session_t *session, s3_fields_t *fields)
{
    const objrdma_region_t *region = &session->pair.region;
    const hipobj_offer_t offer = {.session = session->id,
                                  .end = session->pair.own,
                                  .buffer = {session->prepare.is_put, region->base, region->rkey},
                                  .is_paired = session->is_paired,
                                  .takes_parts = true};

    hipobj_write_offer(&offer, fields);
}

static void open_session(hipobj_server_t *server, gateway_request_t *request,
                         const hipobj_prepare_t *prepare, s3_fields_t *fields)
{
    gateway_error_t *error = gateway_error_of(request);
    hipobj_session_t *session =
        hipobj_table_open(server->table, gateway_identity(request), prepare->cookie,
                          staging_for(server, prepare), error);

    if (session == NULL) {
        return;
    }
    session->prepare = *prepare;
    session->prepare.target = NULL;

    if (gateway_target_parse(prepare->target, &session->target, error)) {
        gateway_log_names(request, session->target.bucket, session->target.key);
        if (open_object(server, session, error) && open_pair(server, request, session)) {
            write_offer(session, fields);
            hipobj_table_park(server->table, session);
            return;
        }
    }
    hipobj_table_close(server->table, session);
}

void hipobj_server_prepare(hipobj_server_t *server, gateway_request_t *request)
{
    s3_fields_t fields = {0};
    hipobj_prepare_t prepare;

    if (hipobj_is_well_formed(request, hipobj_parse_prepare(gateway_headers(request), &prepare)) &&
        ((server->pairing != NULL) || hipobj_decline(request, server->why_no_pairing)) &&
        check_size(
            request, prepare.size,
            largest_size(server, prepare.is_put, objrdma_pairing_max_message(server->pairing)))) {
        open_session(server, request, &prepare, &fields);
    }
    hipobj_answer(request, &fields);
}
