/*
 * RDMO. A member sends to a peer's worker, which writes either that peer's memory on the board, or
 * by RDMA this member's own. Both ways, the sender can check the log after its flush.
 */

#include "operation.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PIECES 16
#define BLANK       0x5a

typedef struct {
    ucp_objrdma_rdmo_stream_h stream;
    log_t *log;
    uint64_t address, key; /* as the log's owner names it */
} target_t;

static ucp_objrdma_rdmo_worker_h rdmo_worker;
static ucp_objrdma_rdmo_client_h local_client;
static ucp_objrdma_rdmo_initiator_h initiator;
static pthread_t worker_thread;
static operation_t operation;
static watch_t *visit_watch;
static log_t own_log;

static ucs_status_t offer_log(ucp_objrdma_rdmo_client_h client, log_t *log, char *ticket,
                              uint64_t *key_id)
{
    const ucp_objrdma_rdmo_key_params_t params = {
        .field_mask = UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS | UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
        .address = log,
        .length = sizeof(*log),
    };
    ucp_objrdma_rdmo_queue_h queue;
    ucp_objrdma_rdmo_key_h key;
    ucs_status_t status = ucp_objrdma_rdmo_key_create(client, &params, &key);

    status = (status == UCS_OK) ? ucp_objrdma_rdmo_queue_create(client, &queue) : status;
    if (status == UCS_OK) {
        snprintf(ticket, UCP_OBJRDMA_RDMO_TICKET_MAX, "%s", ucp_objrdma_rdmo_queue_ticket(queue));
        *key_id = ucp_objrdma_rdmo_key_id(key);
    }
    return status;
}

static void *serve(void *unused)
{
    ucp_objrdma_rdmo_worker_run(rdmo_worker);
    return unused;
}

static void open_service(card_t *card)
{
    const ucp_objrdma_rdmo_worker_params_t params = {
        .field_mask = UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN | UCP_OBJRDMA_RDMO_WORKER_FIELD_SECRET,
        .listen = "127.0.0.1:0",
        .secret = board->secret,
    };
    ucp_objrdma_rdmo_client_params_t client = {.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER};

    MUST(ucp_objrdma_rdmo_worker_create(&params, &rdmo_worker));
    snprintf(card->rdmo_worker, sizeof(card->rdmo_worker), "%s",
             ucp_objrdma_rdmo_worker_address(rdmo_worker));
    require(pthread_create(&worker_thread, NULL, serve, NULL) == 0, "pthread_create");
    client.worker = rdmo_worker;
    MUST(ucp_objrdma_rdmo_client_create(&client, &local_client));
    for (unsigned slot = 0; slot < MEMBERS; ++slot) {
        log_t *log = &board->slots[self.slot].logs[slot];

        card->logs[slot].address = (uintptr_t)log;
        MUST(offer_log(local_client, log, card->logs[slot].ticket, &card->logs[slot].key));
    }
    MUST(ucp_objrdma_rdmo_initiator_create(NULL, &initiator));
    operation_init(&operation);
    visit_watch = watch_new();
}

static void close_service(void)
{
    ucp_objrdma_rdmo_initiator_destroy(initiator);
    ucp_objrdma_rdmo_client_destroy(local_client);
    ucp_objrdma_rdmo_worker_stop(rdmo_worker);
    pthread_join(worker_thread, NULL);
    ucp_objrdma_rdmo_worker_destroy(rdmo_worker);
}

static uint64_t first_byte(const target_t *target)
{
    return target->address + offsetof(log_t, bytes);
}

static ucs_status_t append(const target_t *target, const uint8_t *bytes, bool is_one_record)
{
    const ucp_objrdma_rdmo_log_t log = {target->address, target->key, target->key};
    ucs_status_t status = UCS_OK;

    for (size_t left = operation.length; (left > 0) && (status == UCS_OK);) {
        const size_t most = (left < 7000) ? left : 7000;
        const size_t length = is_one_record ? left : dice_size(&operation.dice, 1, most);
        const bool is_fenced = dice_below(&operation.dice, 16) == 0;

        status = ucp_objrdma_rdmo_append(target->stream, &log, bytes + operation.length - left,
                                         length, is_fenced ? UCP_OBJRDMA_RDMO_FLAG_FENCE : 0);
        left -= length;
    }
    return status;
}

/* From the back, so that no two pieces in a row can be merged. */
static ucs_status_t scatter(const target_t *target, const uint8_t *bytes)
{
    ucp_objrdma_rdmo_piece_t pieces[MOST_PIECES];
    size_t count = 0;

    for (size_t end = operation.length; end > 0; ++count) {
        const size_t start = (count == MOST_PIECES - 1) ? 0 : dice_below(&operation.dice, end);

        pieces[count] = (ucp_objrdma_rdmo_piece_t){first_byte(target) + start, target->key,
                                                   bytes + start, end - start};
        end = start;
    }
    return ucp_objrdma_rdmo_scatter(target->stream, pieces, count, 0);
}

static void operate(const target_t *target)
{
    const kind_t kind = RDMO_APPEND + (operation.kind - RDMO_APPEND) % 3;
    const size_t length = operation.length;
    log_t *log = target->log;
    uint8_t *bytes = operation_payload(&operation);

    memset(log->bytes, BLANK, length + 1);
    log->end = first_byte(target);
    ucs_status_t status =
        (kind == RDMO_SCATTER) ? scatter(target, bytes) : append(target, bytes, kind == RDMO_LARGE);
    free(bytes);
    status = (status == UCS_OK) ? ucp_objrdma_rdmo_flush(target->stream, NULL) : status;
    if (status == UCS_OK) {
        const uint64_t end = first_byte(target) + ((kind == RDMO_SCATTER) ? 0 : length);

        count_wrong_bytes(count_differences(log->bytes, pattern_bytes(operation.pattern), length) +
                              (log->bytes[length] != BLANK) + (log->end != end),
                          kinds[operation.kind].name, operation.peer);
    }
    operation_end(&operation, (status == UCS_OK) ? NULL : ucp_objrdma_last_error());
}

static ucs_status_t open_local(target_t *target, who_t peer, const card_t *card)
{
    ucs_status_t status;

    *target = (target_t){.log = &board->slots[peer.slot].logs[self.slot],
                         .address = card->logs[self.slot].address,
                         .key = card->logs[self.slot].key};
    /* The queue is busy until the worker has heard that this slot's last life is over. */
    while ((status = ucp_objrdma_rdmo_stream_open(initiator, card->logs[self.slot].ticket,
                                                  &target->stream)) == UCS_ERR_BUSY) {
        nap(TICK_MS);
    }
    return status;
}

static ucs_status_t open_remote(target_t *target, const card_t *card,
                                ucp_objrdma_rdmo_client_h *client_p)
{
    const ucp_objrdma_rdmo_client_params_t params = {
        .field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS,
        .address = card->rdmo_worker,
        .secret = board->secret,
    };
    char ticket[UCP_OBJRDMA_RDMO_TICKET_MAX];
    ucs_status_t status = ucp_objrdma_rdmo_client_create(&params, client_p);

    *target = (target_t){.log = &own_log, .address = (uintptr_t)&own_log};
    status = (status == UCS_OK) ? offer_log(*client_p, &own_log, ticket, &target->key) : status;
    return (status == UCS_OK) ? ucp_objrdma_rdmo_stream_open(initiator, ticket, &target->stream)
                              : status;
}

static void close_stream(const target_t *target, who_t peer)
{
    if ((target->stream != NULL) && (ucp_objrdma_rdmo_stream_close(target->stream, 0) != UCS_OK)) {
        blame(peer, "closing a stream", ucp_objrdma_last_error());
    }
}

static void visit(who_t peer, const card_t *card)
{
    ucp_objrdma_rdmo_client_h client = NULL;
    target_t local = {0}, remote = {0};

    watch_start(visit_watch, "opening RDMO streams", peer);
    const bool is_open = (open_local(&local, peer, card) == UCS_OK) &&
                         (open_remote(&remote, card, &client) == UCS_OK);
    if (!is_open) {
        blame(peer, "opening RDMO streams", ucp_objrdma_last_error());
    }
    watch_stop(visit_watch);

    for (size_t left = is_open ? 1 + dice_below(&operation.dice, 64) : 0;
         (left > 0) && (board->stage == STAGE_TRAFFIC);) {
        const bool is_dead = was_killed(peer);

        if (!operation_begin(&operation, RDMO_APPEND, RDMO_REMOTE_LARGE, peer)) {
            nap(TICK_MS);
            continue;
        }
        operate((operation.kind >= RDMO_REMOTE_APPEND) ? &remote : &local);
        nap(operation_pause_ms(&operation));
        left = is_dead ? 0 : left - 1;
    }

    watch_start(visit_watch, "closing RDMO streams", peer);
    close_stream(&local, peer);
    close_stream(&remote, peer);
    if (client != NULL) {
        ucp_objrdma_rdmo_client_destroy(client);
    }
    watch_stop(visit_watch);
}

static void *run(void *unused)
{
    while (board->stage != STAGE_LEAVE) {
        card_t card;
        who_t peer;

        if (is_allowed(RDMO_APPEND, RDMO_REMOTE_LARGE) &&
            read_card(operation_pick_slot(&operation), &peer, &card)) {
            visit(peer, &card);
        } else {
            ucp_objrdma_rdmo_initiator_progress(initiator);
            nap(TICK_MS);
        }
    }
    return unused;
}

const service_t rdmo_service = {open_service, run, close_service};
