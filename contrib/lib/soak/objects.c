/* An object server whose storage keeps nothing: a key names the pattern and size of its bytes. */

#include "operation.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUESTS 3 /* at once */

typedef const ucp_objrdma_storage_call_t call_t;

typedef struct {
    const uint8_t *bytes;
    size_t size, written, wrong;
    who_t client;
} object_t;

typedef struct {
    operation_t operation;
    ucp_objrdma_request_h request;
    uint8_t *bytes;
} transfer_t;

static ucp_objrdma_server_h server;
static pthread_t server_thread;
static transfer_t transfers[REQUESTS];
static watch_t *client_watch;

static object_t *open_handle(call_t *call)
{
    object_t *object = must_allocate(sizeof(*object));
    char *rest;

    *object = (object_t){.bytes = pattern_bytes(strtoull(call->key, &rest, 10))};
    object->size = strtoull(rest, &rest, 10);
    object->client.slot = strtoul(rest, &rest, 10);
    object->client.life = strtoul(rest, &rest, 10);
    ++open_handles;
    return object;
}

static void close_handle(call_t *call, void *object)
{
    (void)call;
    free(object);
    --open_handles;
}

static ucp_objrdma_outcome_t find(call_t *call, ucp_objrdma_object_info_t *info, void **object_p)
{
    object_t *object = open_handle(call);

    info->field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE;
    info->size = object->size;
    *object_p = object;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t load(call_t *call, void *object, uint64_t at, void *to, size_t length)
{
    (void)call;
    memcpy(to, ((object_t *)object)->bytes + at, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t create(call_t *call, uint64_t size, void **upload_p)
{
    (void)size;
    *upload_p = open_handle(call);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t store(call_t *call, void *upload, uint64_t at, const void *from,
                                   size_t length)
{
    object_t *object = upload;

    (void)call;
    object->wrong += count_differences(from, object->bytes + at, length);
    object->written += length;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

/* Only here: an upload that is aborted may have had any bytes. */
static ucp_objrdma_outcome_t commit(call_t *call, void *upload, ucp_objrdma_object_info_t *info)
{
    const object_t *object = upload;

    (void)info;
    count_wrong_bytes(object->wrong + labs((long)object->size - (long)object->written), "an object",
                      object->client);
    close_handle(call, upload);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static void *serve(void *unused)
{
    MUST(ucp_objrdma_server_run(server));
    return unused;
}

static void open_service(card_t *card)
{
    const ucp_objrdma_storage_t storage = {
        .field_mask = UCP_OBJRDMA_STORAGE_FIELD_READ | UCP_OBJRDMA_STORAGE_FIELD_WRITE,
        .open = find,
        .read = load,
        .close = close_handle,
        .create = create,
        .write = store,
        .commit = commit,
        .abort = close_handle,
    };
    const ucp_objrdma_server_params_t params = {
        .field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                      UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS | UCP_OBJRDMA_SERVER_FIELD_THREADS |
                      UCP_OBJRDMA_SERVER_FIELD_STAGING_SIZE,
        .listen = "127.0.0.1:0",
        .storage = &storage,
        .access_key = "soak",
        .secret_key = board->secret,
        .threads = 2,
        .staging_size = 4096 * KIB, /* so little that requests queue for it */
    };

    MUST(ucp_objrdma_server_create(&params, &server));
    snprintf(card->object_server, sizeof(card->object_server), "%s",
             ucp_objrdma_server_address(server));
    require(pthread_create(&server_thread, NULL, serve, NULL) == 0, "pthread_create");
    for (unsigned i = 0; i < REQUESTS; ++i) {
        operation_init(&transfers[i].operation);
    }
    client_watch = watch_new();
}

static void close_service(void)
{
    ucp_objrdma_server_stop(server, 0);
    pthread_join(server_thread, NULL);
    ucp_objrdma_server_destroy(server);
}

static void start(transfer_t *transfer, ucp_objrdma_client_h client, who_t peer)
{
    operation_t *operation = &transfer->operation;
    char key[64];

    transfer->request = NULL;
    if (!operation_begin(operation, OBJECT_PUT, OBJECT_GET, peer)) {
        return;
    }
    const bool is_put = operation->kind == OBJECT_PUT;
    snprintf(key, sizeof(key), "%" PRIu64 " %zu %u %u", operation->pattern, operation->length,
             self.slot, self.life);
    transfer->bytes = is_put ? operation_payload(operation) : operation_landing(operation);
    const ucp_objrdma_request_params_t params = {
        .field_mask = UCP_OBJRDMA_REQUEST_FIELD_BUCKET | UCP_OBJRDMA_REQUEST_FIELD_KEY |
                      UCP_OBJRDMA_REQUEST_FIELD_BUFFER,
        .bucket = "soak",
        .key = key,
        .buffer = transfer->bytes,
        .length = operation->length,
    };
    MUST((is_put ? ucp_objrdma_object_put : ucp_objrdma_object_get)(client, &params,
                                                                    &transfer->request));
}

static void finish(transfer_t *transfer)
{
    const bool is_done = ucp_objrdma_request_wait(transfer->request) == UCS_OK;
    const ucp_objrdma_result_t *result = ucp_objrdma_request_result(transfer->request);

    if (is_done && (transfer->operation.kind == OBJECT_GET)) {
        operation_check_landing(&transfer->operation, transfer->bytes);
    }
    board->objects_on_rc += is_done && (result->via == UCP_OBJRDMA_VIA_RC);
    board->objects_on_dc += is_done && (result->via == UCP_OBJRDMA_VIA_DC);
    operation_end(&transfer->operation, is_done ? NULL : result->message);
    ucp_objrdma_request_free(transfer->request);
    free(transfer->bytes);
}

static void visit(who_t peer, const card_t *card)
{
    operation_t *first = &transfers[0].operation;
    const ucp_objrdma_client_params_t params = {
        .field_mask = UCP_OBJRDMA_CLIENT_FIELD_SERVER | UCP_OBJRDMA_CLIENT_FIELD_CREDENTIALS,
        .server = card->object_server,
        .access_key = "soak",
        .secret_key = board->secret,
    };
    ucp_objrdma_client_h client;

    MUST(ucp_objrdma_client_create(&params, &client));
    /* It stops with the server, since anyone may get that port next. */
    for (size_t rounds = 1 + dice_below(&first->dice, 32);
         (rounds > 0) && !was_killed(peer) && is_allowed(OBJECT_PUT, OBJECT_GET); --rounds) {
        const size_t count = 1 + dice_below(&first->dice, REQUESTS);

        for (size_t i = 0; i < count; ++i) {
            start(&transfers[i], client, peer);
        }
        for (size_t i = 0; i < count; ++i) {
            if (transfers[i].request != NULL) {
                finish(&transfers[i]);
            }
        }
        nap(dice_below(&first->dice, 100));
    }
    watch_start(client_watch, "closing the object client", peer);
    ucp_objrdma_client_destroy(client);
    watch_stop(client_watch);
}

static void *run(void *unused)
{
    while (board->stage != STAGE_LEAVE) {
        card_t card;
        who_t peer;

        if (is_allowed(OBJECT_PUT, OBJECT_GET) &&
            read_card(operation_pick_slot(&transfers[0].operation), &peer, &card)) {
            visit(peer, &card);
        } else {
            nap(TICK_MS);
        }
    }
    return unused;
}

const service_t object_service = {open_service, run, close_service};
