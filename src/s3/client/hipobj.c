#include "s3/client/hipobj.h"

#include "uct/objrdma/base/random.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Other servers pair their side only on READY, and a write that beats it waits out a timeout. */
#define PAIRING_SECONDS 0.1

/* Our completion is due before READY's reply, so this is ample. */
#define COMPLETION_SECONDS 3.0

#define fail(exchange, outcome, ...)                                                               \
    (objrdma_fail(&(exchange)->result.failure, outcome, __VA_ARGS__), give_up(exchange))

static void enter(hipobj_exchange_t *exchange, hipobj_step_t step)
{
    exchange->step = step;
    exchange->has_request = step != HIPOBJ_ENDED;
    exchange->wake_at = OBJRDMA_NEVER;
}

static void give_up(hipobj_exchange_t *exchange)
{
    objrdma_pair_close(&exchange->pair);
    enter(exchange, exchange->has_session ? HIPOBJ_CANCELING : HIPOBJ_ENDED);
}

static void fail_as_last_error(hipobj_exchange_t *exchange, ucp_objrdma_outcome_t outcome)
{
    fail(exchange, outcome, "%s", ucp_objrdma_last_error());
}

static s3_digest_t checksum_of_memory(const hipobj_exchange_t *exchange)
{
    s3_digest_t digest = {.algorithm = S3_CHECKSUM_NONE};

    if (exchange->host_memory != NULL) {
        s3_digest_compute(S3_CHECKSUM_CRC64NVME, exchange->host_memory, exchange->prepare.size,
                          &digest);
    }
    return digest;
}

/* ---- Starting ---- */

uint64_t hipobj_largest(const objrdma_pairing_t *pairing, bool is_put)
{
    const uint32_t message = objrdma_pairing_max_message(pairing);

    return (is_put && (message < HIPOBJ_MAX_SIZE)) ? message : HIPOBJ_MAX_SIZE;
}

static ucs_status_t open_pair(hipobj_exchange_t *exchange, objrdma_pairing_t *pairing,
                              const hipobj_order_t *order)
{
    ucp_objrdma_window_params_t memory = order->memory;

    memory.field_mask |= UCP_OBJRDMA_WINDOW_FIELD_ACCESS;
    memory.access = order->is_put ? UCP_OBJRDMA_ACCESS_READ : UCP_OBJRDMA_ACCESS_WRITE;
    OBJRDMA_TRY(objrdma_pair_open(pairing, NULL, &exchange->pair));
    OBJRDMA_TRY(objrdma_pair_pin(&exchange->pair, &memory));

    if (!(memory.field_mask & UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE) ||
        (memory.memory_type == UCS_MEMORY_TYPE_HOST)) {
        exchange->host_memory = exchange->pair.region.address;
    }
    return UCS_OK;
}

void hipobj_exchange_start(hipobj_exchange_t *exchange, objrdma_pairing_t *pairing,
                           const hipobj_order_t *order)
{
    const uint64_t largest = hipobj_largest(pairing, order->is_put);

    *exchange = (hipobj_exchange_t){.result.server_takes_parts = order->server_takes_parts,
                                    .target = strdup(order->target)};
    if (exchange->target == NULL) {
        fail(exchange, OBJRDMA_OUTCOME(LOCAL_FAILED), "out of memory");
        return;
    }
    if (order->memory.length > largest) {
        fail(exchange, OBJRDMA_OUTCOME(TOO_LARGE),
             "one exchange of " HIPOBJ_PROTOCOL " moves at most %" PRIu64 " bytes here, not %zu",
             largest, order->memory.length);
        return;
    }
    if (open_pair(exchange, pairing, order) != UCS_OK) {
        fail_as_last_error(exchange, OBJRDMA_OUTCOME(LOCAL_FAILED));
        return;
    }

    exchange->prepare = (hipobj_prepare_t){.is_put = order->is_put,
                                           .target = exchange->target,
                                           .size = order->memory.length,
                                           .offset = order->is_put ? 0 : order->offset,
                                           .cookie = 1 + objrdma_random() % UINT32_MAX,
                                           .end = exchange->pair.own};
    if (order->is_put) {
        exchange->prepare.checksum = checksum_of_memory(exchange);
    }
    enter(exchange, HIPOBJ_PREPARING);
}

const char *hipobj_exchange_next_request(hipobj_exchange_t *exchange, s3_fields_t *headers)
{
    const objrdma_pair_t *pair = &exchange->pair;

    if (!exchange->has_request) {
        return NULL;
    }
    exchange->has_request = false;

    if (exchange->step == HIPOBJ_PREPARING) {
        hipobj_write_prepare(&exchange->prepare, headers);
        return HIPOBJ_PREPARE_PATH;
    }
    if (exchange->step == HIPOBJ_CANCELING) {
        hipobj_write_cancel(&exchange->offer.session, headers);
        return HIPOBJ_CANCEL_PATH;
    }

    const hipobj_ready_t ready = {.session = exchange->offer.session,
                                  .cookie = exchange->prepare.cookie,
                                  .qp_number = pair->own.qp_number,
                                  .buffer = {true, pair->region.base, pair->region.rkey}};
    hipobj_write_ready(&ready, headers);
    if (exchange->has_write_to_post) {
        exchange->wake_at = objrdma_now() + (exchange->offer.is_paired ? 0 : PAIRING_SECONDS);
    }
    return HIPOBJ_READY_PATH;
}

/* ---- The transfer ---- */

static void finish(hipobj_exchange_t *exchange)
{
    hipobj_result_t *result = &exchange->result;

    /* First, so that the bytes that are checked are those that stay. */
    objrdma_pair_close(&exchange->pair);
    enter(exchange, HIPOBJ_ENDED);

    if (result->checksum.algorithm == S3_CHECKSUM_NONE) {
        result->checksum = exchange->prepare.checksum;
        return;
    }

    const s3_digest_t own =
        exchange->prepare.is_put ? exchange->prepare.checksum : checksum_of_memory(exchange);
    if ((own.algorithm != S3_CHECKSUM_NONE) && !s3_digest_equal(&own, &result->checksum)) {
        objrdma_fail(&result->failure, OBJRDMA_OUTCOME(VERIFY_FAILED),
                     "the server's CRC64NVME is %s, but that of the memory is %s",
                     s3_digest_base64(&result->checksum).text, s3_digest_base64(&own).text);
    }
}

static void post_write(hipobj_exchange_t *exchange)
{
    const objrdma_pair_write_t write = {.length = (uint32_t)exchange->prepare.size,
                                        .remote_address = exchange->offer.buffer.address,
                                        .rkey = exchange->offer.buffer.rkey,
                                        .has_immediate = true,
                                        .immediate = exchange->prepare.cookie};

    exchange->has_write_to_post = false;
    exchange->wake_at = OBJRDMA_NEVER;
    if (objrdma_pair_write(&exchange->pair, &write) != UCS_OK) {
        fail_as_last_error(exchange, OBJRDMA_OUTCOME(WIRE_FAILED));
    }
}

/* A server may split a get, so its last write can be shorter than the range. */
static void take_event(hipobj_exchange_t *exchange, const objrdma_pair_event_t *event)
{
    if (event->cause != NULL) {
        fail(exchange, OBJRDMA_OUTCOME(WIRE_FAILED),
             "the RDMA write failed: %s; check the route to the server, and that both ports have "
             "one MTU",
             event->cause);
    } else if ((event->kind == OBJRDMA_PAIR_LANDED) &&
               (event->immediate != exchange->prepare.cookie)) {
        fail(exchange, OBJRDMA_OUTCOME(VERIFY_FAILED), "the server's write has another cookie");
    } else {
        exchange->has_completion = true;
    }
}

void hipobj_exchange_progress(hipobj_exchange_t *exchange)
{
    const double now = objrdma_now();
    objrdma_pair_event_t event;

    if ((exchange->step == HIPOBJ_TRANSFERRING) && exchange->has_write_to_post &&
        (now >= exchange->wake_at)) {
        post_write(exchange);
    }
    while ((exchange->step == HIPOBJ_TRANSFERRING) && objrdma_pair_poll(&exchange->pair, &event)) {
        take_event(exchange, &event);
    }
    if ((exchange->step != HIPOBJ_TRANSFERRING) || !exchange->has_receipt) {
        return;
    }

    if (exchange->has_completion) {
        finish(exchange);
    } else if (exchange->has_write_to_post || (now >= exchange->wake_at)) {
        fail(exchange, OBJRDMA_OUTCOME(VERIFY_FAILED),
             "the server says that the transfer is done, but the adapter has not seen it");
    }
}

int hipobj_exchange_fd(const hipobj_exchange_t *exchange)
{
    return (exchange->step == HIPOBJ_TRANSFERRING) ? objrdma_pair_fd(&exchange->pair) : -1;
}

/* ---- Replies ---- */

static ucp_objrdma_outcome_t outcome_of_prepare(const hipobj_reply_t *reply)
{
    switch (reply->status) {
    case 413:
        return OBJRDMA_OUTCOME(TOO_LARGE);
    case 416:
        return OBJRDMA_OUTCOME(BAD_RANGE);
    case 429:
    case 503:
        return OBJRDMA_OUTCOME(BUSY);
    default:
        break;
    }

    /* To a server that does not know the protocol the path is a bad bucket, whatever it says. */
    if (hipobj_check_protocol(reply->headers) != UCS_OK) {
        return OBJRDMA_OUTCOME(UNSUPPORTED);
    }
    switch (reply->status) {
    case 400:
        return OBJRDMA_OUTCOME(BAD_MESSAGE);
    case 403:
        return OBJRDMA_OUTCOME(DENIED);
    case 404:
        return OBJRDMA_OUTCOME(NOT_FOUND);
    case 507:
        return OBJRDMA_OUTCOME(NO_SPACE);
    default:
        return OBJRDMA_OUTCOME(UNSUPPORTED);
    }
}

static bool has_code(const hipobj_reply_t *reply, const char *code)
{
    return (reply->code != NULL) && (strcmp(reply->code, code) == 0);
}

static ucp_objrdma_outcome_t outcome_of_ready(const hipobj_reply_t *reply)
{
    switch (reply->status) {
    case 400:
        return OBJRDMA_OUTCOME(BAD_MESSAGE);
    case 403:
        return OBJRDMA_OUTCOME(DENIED);
    case 404: /* the session has expired */
    case 408:
        return OBJRDMA_OUTCOME(TIMED_OUT);
    case 409: /* "busy" here means that its write was never answered, which waiting will not mend */
        return OBJRDMA_OUTCOME(WIRE_FAILED);
    case 429:
    case 503:
        return OBJRDMA_OUTCOME(BUSY);
    case 507:
        return OBJRDMA_OUTCOME(NO_SPACE);
    default:
        return has_code(reply, HIPOBJ_VERIFY_FAILED_CODE) ? OBJRDMA_OUTCOME(VERIFY_FAILED)
               : has_code(reply, "InternalError")         ? OBJRDMA_OUTCOME(STORAGE_FAILED)
                                                          : OBJRDMA_OUTCOME(WIRE_FAILED);
    }
}

static void take_refusal(hipobj_exchange_t *exchange, const hipobj_reply_t *reply)
{
    const bool is_prepare = exchange->step == HIPOBJ_PREPARING;
    const char *request = is_prepare ? "PREPARE" : "READY";
    const char *message = (reply->message != NULL) ? reply->message : "";

    if (reply->status == 0) {
        fail(exchange, is_prepare ? OBJRDMA_OUTCOME(UNREACHABLE) : OBJRDMA_OUTCOME(WIRE_FAILED),
             "%s got no reply: %s", request, message);
        return;
    }
    fail(exchange, is_prepare ? outcome_of_prepare(reply) : outcome_of_ready(reply),
         "the server answered " HIPOBJ_PROTOCOL "'s %s with HTTP %u%s%s", request, reply->status,
         (*message != '\0') ? ": " : "", message);
}

static void take_offer(hipobj_exchange_t *exchange, const s3_fields_t *headers)
{
    const bool is_put = exchange->prepare.is_put;
    hipobj_offer_t *offer = &exchange->offer;

    exchange->has_session = hipobj_parse_cancel(headers, &offer->session) == UCS_OK;
    if (hipobj_parse_offer(headers, offer) != UCS_OK) {
        fail(exchange, OBJRDMA_OUTCOME(UNSUPPORTED), "in PREPARE's reply, %s",
             ucp_objrdma_last_error());
        return;
    }

    exchange->result.server_takes_parts |= offer->takes_parts;
    if (is_put && !offer->buffer.is_known) {
        fail(exchange, OBJRDMA_OUTCOME(UNSUPPORTED), "PREPARE's reply names no buffer for the put");
    } else if ((strpbrk(exchange->target, "?%") != NULL) && !exchange->result.server_takes_parts) {
        fail(exchange, OBJRDMA_OUTCOME(UNSUPPORTED),
             "the server does not say that it takes parts or escaped keys by " HIPOBJ_PROTOCOL);
    } else if (objrdma_pair_connect(&exchange->pair, &offer->end) != UCS_OK) {
        fail_as_last_error(exchange, OBJRDMA_OUTCOME(UNSUPPORTED));
    } else {
        exchange->has_write_to_post = is_put;
        enter(exchange, HIPOBJ_TRANSFERRING);
        hipobj_exchange_progress(exchange); /* arms the descriptor */
    }
}

static bool keep_label(char label[HIPOBJ_LABEL_MAX], const char *text)
{
    return snprintf(label, HIPOBJ_LABEL_MAX, "%s", (text != NULL) ? text : "") < HIPOBJ_LABEL_MAX;
}

static void take_receipt(hipobj_exchange_t *exchange, const s3_fields_t *headers)
{
    const ucp_objrdma_outcome_t unproven = OBJRDMA_OUTCOME(VERIFY_FAILED);
    hipobj_result_t *result = &exchange->result;
    hipobj_receipt_t receipt;

    if (hipobj_parse_receipt(headers, &receipt) != UCS_OK) {
        fail(exchange, unproven, "in READY's reply, %s", ucp_objrdma_last_error());
    } else if (receipt.cookie != exchange->prepare.cookie) {
        fail(exchange, unproven, "READY's reply has another cookie");
    } else if (receipt.bytes != exchange->prepare.size) {
        fail(exchange, unproven, "the server moved %" PRIu64 " bytes, not %" PRIu64, receipt.bytes,
             exchange->prepare.size);
    } else if (!keep_label(result->etag, receipt.etag) ||
               !keep_label(result->version_id, receipt.version_id)) {
        fail(exchange, OBJRDMA_OUTCOME(BAD_MESSAGE), "the ETag or version id is too long");
    } else {
        result->checksum = receipt.checksum;
        result->server_takes_parts |= receipt.takes_parts;
        exchange->has_receipt = true;
        exchange->wake_at = objrdma_now() + COMPLETION_SECONDS;
        hipobj_exchange_progress(exchange);
    }
}

void hipobj_exchange_take_reply(hipobj_exchange_t *exchange, const hipobj_reply_t *reply)
{
    if (exchange->has_request) {
        return; /* it answers the step before */
    }

    if (exchange->step >= HIPOBJ_CANCELING) {
        enter(exchange, HIPOBJ_ENDED);
    } else if ((reply->status != 200) && (reply->status != 204)) {
        take_refusal(exchange, reply);
    } else if (exchange->step == HIPOBJ_PREPARING) {
        take_offer(exchange, reply->headers);
    } else {
        take_receipt(exchange, reply->headers);
    }
}

void hipobj_exchange_abort(hipobj_exchange_t *exchange, ucp_objrdma_outcome_t outcome,
                           const char *why)
{
    if (exchange->step < HIPOBJ_CANCELING) {
        fail(exchange, outcome, "%s", why);
    }
}

void hipobj_exchange_cleanup(hipobj_exchange_t *exchange)
{
    objrdma_pair_close(&exchange->pair);
    free(exchange->target);
    exchange->target = NULL;
    enter(exchange, HIPOBJ_ENDED);
}
