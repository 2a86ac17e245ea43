/* When RDMA is tried, and what follows when it does not work. */
#include "s3/client/client.h"

#include <stdio.h>

/* After a fall-back. A client that lives long should not pay for ever for one bad moment. */
#define PAUSE_SECONDS 60.0

#define S3_LARGEST_PART (5120 * (uint64_t)OBJRDMA_MIB)

/* Its token could say 4 GiB, but its servers move no more than this in one call. */
#define CUOBJECT_LARGEST (1024 * (uint64_t)OBJRDMA_MIB)

bool s3_route_tries_rdma(const s3_client_t *client, bool for_parts)
{
    const double now = objrdma_timer_now(&client->super.timer);

    return (client->rdma != UCP_OBJRDMA_S3_RDMA_OFF) && (now >= client->rdma_resumes_at) &&
           (!for_parts || (now >= client->parts_resume_at));
}

uint64_t s3_route_largest(s3_client_t *client, bool is_put)
{
    if (!s3_route_tries_rdma(client, false) || (client->dialect == UCP_OBJRDMA_DIALECT_OBJRDMA)) {
        return S3_LARGEST_PART;
    }
    if (client->dialect == UCP_OBJRDMA_DIALECT_CUOBJECT) {
        return CUOBJECT_LARGEST;
    }
    return (s3_paired_open(client) == UCS_OK) ? hipobj_largest(client->pairing, is_put)
                                              : HIPOBJ_MAX_SIZE;
}

void s3_route_pause(s3_client_t *client, s3_pause_t pause, const char *cause)
{
    const double later = objrdma_timer_now(&client->super.timer) + PAUSE_SECONDS;

    if (!client->has_told_of_fallback) {
        char message[2 * OBJRDMA_MESSAGE_MAX];

        client->has_told_of_fallback = true;
        snprintf(message, sizeof(message), "falling back to HTTP: %s", cause);
        client->notice(UCP_OBJRDMA_S3_NOTICE_FALLBACK, message, client->notice_arg);
    }
    if (pause != S3_PAUSE_NOTHING) {
        *((pause == S3_PAUSE_ALL) ? &client->rdma_resumes_at : &client->parts_resume_at) = later;
    }
}

static bool go_plain(s3_piece_t *piece)
{
    piece->goes_plain = true;
    piece->state = (piece == piece->request->probe) ? S3_PIECE_DONE : S3_PIECE_START;
    return true;
}

bool s3_route_fall_back(s3_piece_t *piece, s3_pause_t pause, const char *cause)
{
    s3_request_t *const request = piece->request;

    if (request->client->rdma == UCP_OBJRDMA_S3_RDMA_REQUIRE) {
        s3_fail(request, UNSUPPORTED, "RDMA is required, but %s", cause);
        return true;
    }
    s3_route_pause(request->client, pause, cause);
    return go_plain(piece);
}

static bool retry(s3_piece_t *piece)
{
    s3_request_t *const request = piece->request;

    piece->retry_at = objrdma_timer_now(&request->client->super.timer) +
                      objrdma_backoff(piece->failures + piece->busy_answers - 1);
    piece->state = S3_PIECE_WAIT_BACKOFF;
    ++request->super.result.retries;
    return true;
}

static bool fail(s3_piece_t *piece, const s3_error_t *error)
{
    s3_request_take_error(piece->request, error);
    return true;
}

bool s3_route_recover(s3_piece_t *piece, const s3_error_t *error)
{
    const s3_client_t *const client = piece->request->client;
    const bool is_required = client->rdma == UCP_OBJRDMA_S3_RDMA_REQUIRE;
    const bool has_answer = (piece->call != NULL) && (piece->call->reply.status != 0);
    const char *const cause = error->failure.message;

    switch (error->failure.outcome) {
    case OBJRDMA_OUTCOME(NOT_FOUND):
    case OBJRDMA_OUTCOME(DENIED):
    case OBJRDMA_OUTCOME(BAD_KEY):
    case OBJRDMA_OUTCOME(CHANGED):
    case OBJRDMA_OUTCOME(NO_SPACE):
        return fail(piece, error);
    case OBJRDMA_OUTCOME(BAD_RANGE): /* of a range that the HEAD had shown to be there */
        s3_fail(piece->request, CHANGED, "the object was replaced while it was being read");
        return true;
    case OBJRDMA_OUTCOME(UNREACHABLE):
        return (++piece->failures < S3_ATTEMPTS) ? retry(piece) : fail(piece, error);
    case OBJRDMA_OUTCOME(BUSY):
        if (!is_required) {
            return s3_route_fall_back(piece, S3_PAUSE_NOTHING, cause);
        }
        return (++piece->busy_answers <= client->super.busy_retries) ? retry(piece)
                                                                     : fail(piece, error);
    case OBJRDMA_OUTCOME(BAD_MESSAGE):
        /* It may be about the key, and one bad key should not send all others over HTTP. */
        if (!is_required) {
            piece->refusal = error->failure;
            return go_plain(piece);
        }
        break;
    case OBJRDMA_OUTCOME(WIRE_FAILED):
        /* A connection that the server had closed while it was idle says nothing about RDMA. */
        if (!has_answer && (piece->failures == 0)) {
            ++piece->failures;
            return retry(piece);
        }
        break;
    default:
        break;
    }
    if (!is_required || !error->is_transient) {
        return (is_required && (error->failure.outcome == OBJRDMA_OUTCOME(TIMED_OUT)))
                   ? fail(piece, error)
                   : s3_route_fall_back(piece, S3_PAUSE_ALL, cause);
    }
    return (++piece->failures < S3_ATTEMPTS) ? retry(piece) : fail(piece, error);
}
