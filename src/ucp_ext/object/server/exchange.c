/* One request of a session: its messages become a transfer, and the transfer's events replies. */
#include "object/server/page.h"
#include "object/server/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(OBJRDMA_WIRE_PIECES <= OBJRDMA_TRANSFER_PIECES,
               "a transfer holds a client's pieces");

typedef struct {
    const char *name;
    uint64_t storage_field;
    objrdma_operation_t operation;
    bool writes;
} verb_t;

static const verb_t verbs[] = {
    [OBJRDMA_WIRE_PUT] = {"put", UCP_OBJRDMA_STORAGE_FIELD_WRITE, OBJRDMA_OPERATION_PUT, true},
    [OBJRDMA_WIRE_GET] = {"get", UCP_OBJRDMA_STORAGE_FIELD_READ, OBJRDMA_OPERATION_GET, false},
    [OBJRDMA_WIRE_STAT] = {"stat", UCP_OBJRDMA_STORAGE_FIELD_READ, OBJRDMA_OPERATION_STAT, false},
    [OBJRDMA_WIRE_LIST] = {"list", UCP_OBJRDMA_STORAGE_FIELD_LIST, OBJRDMA_OPERATION_LIST, false},
    [OBJRDMA_WIRE_DELETE] = {"delete", UCP_OBJRDMA_STORAGE_FIELD_REMOVE, OBJRDMA_OPERATION_DELETE,
                             true},
};

typedef struct {
    objrdma_transfer_t transfer;
    ucs_list_link_t link;
    ucp_objrdma_server_h server;
    objrdma_session_t *session; /* NULL once the client has gone */
    const verb_t *verb;
    uint64_t cookie;
    double started_at;
    objrdma_page_t *page;
    objrdma_host_t client;
    char bucket[UCP_OBJRDMA_BUCKET_MAX + 1];
    char key[UCP_OBJRDMA_KEY_MAX + 1];
} exchange_t;

static exchange_t *exchange_of(objrdma_transfer_t *transfer)
{
    return ucs_container_of(transfer, exchange_t, transfer);
}

static void reply(exchange_t *exchange, unsigned flags)
{
    const objrdma_report_t *report = &exchange->transfer.report;
    objrdma_wire_message_t message = {
        .flags = flags,
        .sequence = (report->pieces > 0) ? report->pieces - 1 : 0,
        .cookie = exchange->cookie,
        .outcome = report->failure.outcome,
        .via = report->via,
        .crc = report->crc,
        .length = report->piece_length,
        .info = report->info,
        .text = report->failure.message,
    };

    if ((exchange->page != NULL) && !objrdma_failed(&report->failure)) {
        message.flags |= exchange->page->has_more ? OBJRDMA_WIRE_FLAG_MORE : 0;
        message.data = exchange->page->entries;
        message.data_length = exchange->page->length;
    }
    if (exchange->session != NULL) {
        objrdma_session_reply(exchange->session, &message);
    }
}

static void on_accepted(objrdma_transfer_t *transfer)
{
    reply(exchange_of(transfer), OBJRDMA_WIRE_FLAG_ACCEPTED);
}

static void on_piece_moved(objrdma_transfer_t *transfer)
{
    reply(exchange_of(transfer), 0);
}

static void tell(ucp_objrdma_server_h server, const ucp_objrdma_served_t *served)
{
    if (server->served != NULL) {
        server->served(served, server->served_arg);
    }
}

static void on_ended(objrdma_transfer_t *transfer)
{
    exchange_t *exchange = exchange_of(transfer);
    ucp_objrdma_server_h server = exchange->server;
    objrdma_report_t *report = &transfer->report;

    if ((exchange->page != NULL) && exchange->page->is_out_of_order) {
        objrdma_fail(&report->failure, OBJRDMA_OUTCOME(STORAGE_FAILED),
                     "the storage listed its names out of order");
    }
    tell(server, &(ucp_objrdma_served_t){
                     .operation = exchange->verb->name,
                     .client = exchange->client.name,
                     .bucket = exchange->bucket,
                     .key = exchange->key,
                     .message = report->failure.message,
                     .outcome = report->failure.outcome,
                     .via = report->via,
                     .bytes = report->bytes,
                     .seconds = objrdma_timer_now(&server->mover.timer) - exchange->started_at,
                 });
    reply(exchange,
          OBJRDMA_WIRE_FLAG_LAST | (report->has_used_token ? 0 : OBJRDMA_WIRE_FLAG_UNTOUCHED));
    server->answered_at = objrdma_now();
    --server->exchanges;
    objrdma_delist(&exchange->link);
    free(exchange->page);
    free(exchange);
}

static const objrdma_transfer_callbacks_t callbacks = {on_accepted, on_piece_moved, on_ended};

static exchange_t *find(objrdma_session_t *session, uint64_t cookie)
{
    exchange_t *exchange;

    ucs_list_for_each(exchange, &session->exchanges, link) {
        if (exchange->cookie == cookie) {
            return exchange;
        }
    }
    return NULL;
}

/* The other dialects have no secret, and would let a client aim the server at a third host. */
static bool is_our_token(const char *token)
{
    ucp_objrdma_token_attr_t attr = {.field_mask = UCP_OBJRDMA_TOKEN_ATTR_FIELD_DIALECT};

    return (strlen(token) < UCP_OBJRDMA_TOKEN_MAX) &&
           (ucp_objrdma_token_parse(token, &attr) == UCS_OK) &&
           (attr.dialect == UCP_OBJRDMA_DIALECT_OBJRDMA);
}

static void add_piece(exchange_t *exchange, uint32_t sequence,
                      const objrdma_wire_message_t *message)
{
    objrdma_piece_t piece = {.length = message->length,
                             .is_last = message->flags & OBJRDMA_WIRE_FLAG_LAST,
                             .has_crc = message->flags & OBJRDMA_WIRE_FLAG_CRC,
                             .crc = message->crc};

    if ((message->length > 0) && !is_our_token(message->text)) {
        objrdma_transfer_abort(&exchange->transfer, OBJRDMA_OUTCOME(BAD_MESSAGE),
                               "the request holds no token of objrdma's own dialect");
        return;
    }
    snprintf(piece.token, sizeof(piece.token), "%s", message->text);
    objrdma_transfer_add_piece(&exchange->transfer, sequence, &piece);
}

static void screen(ucp_objrdma_server_h server, const objrdma_wire_message_t *message,
                   objrdma_failure_t *refusal)
{
    const verb_t *verb = &verbs[message->type];

    if (verb->writes && (server->flags & UCP_OBJRDMA_SERVER_FLAG_READ_ONLY)) {
        objrdma_fail(refusal, OBJRDMA_OUTCOME(DENIED), "the server is read-only");
    } else if (!(server->storage.field_mask & verb->storage_field)) {
        objrdma_fail(refusal, OBJRDMA_OUTCOME(UNSUPPORTED), "the server's storage cannot %s",
                     verb->name);
    } else if ((verb->operation != OBJRDMA_OPERATION_LIST) &&
               ((message->bucket[0] == '\0') || (message->key[0] == '\0'))) {
        objrdma_fail(refusal, OBJRDMA_OUTCOME(BAD_KEY), "the bucket or the key is empty");
    } else if (atomic_load(&server->is_stopping)) {
        objrdma_fail(refusal, OBJRDMA_OUTCOME(BUSY), "the server is shutting down");
    } else if (server->exchanges >= server->max_requests) {
        objrdma_fail(refusal, OBJRDMA_OUTCOME(BUSY), "the server is at its limit of %u requests",
                     server->max_requests);
    }
}

static objrdma_order_t read_order(exchange_t *exchange, const objrdma_wire_message_t *message)
{
    const bool is_get = message->type == OBJRDMA_WIRE_GET;

    return (objrdma_order_t){
        .operation = exchange->verb->operation,
        .callbacks = &callbacks,
        .storage = &exchange->server->storage,
        .bucket = exchange->bucket,
        .key = exchange->key,
        .size = (message->type == OBJRDMA_WIRE_STAT) ? 0 : message->size,
        .offset = is_get ? message->offset : 0,
        .room = message->room,
        .takes_stored_crc = message->flags & OBJRDMA_WIRE_FLAG_STORED_CRC,
        .has_version = message->info.field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION,
        .version = message->info.version,
        .listing = (exchange->page != NULL) ? &exchange->page->listing : NULL,
    };
}

static exchange_t *create_exchange(objrdma_session_t *session,
                                   const objrdma_wire_message_t *message)
{
    exchange_t *exchange = calloc(1, sizeof(*exchange));

    if (exchange == NULL) {
        return NULL;
    }
    snprintf(exchange->bucket, sizeof(exchange->bucket), "%s", message->bucket);
    snprintf(exchange->key, sizeof(exchange->key), "%s", message->key);
    if (message->type == OBJRDMA_WIRE_LIST) {
        exchange->page =
            objrdma_page_create(exchange->key, message->text, message->delimiter, message->count);
        if (exchange->page == NULL) {
            free(exchange);
            return NULL;
        }
    }
    exchange->server = session->server;
    exchange->session = session;
    exchange->verb = &verbs[message->type];
    exchange->cookie = message->cookie;
    exchange->client = session->client;
    exchange->started_at = objrdma_timer_now(&session->server->mover.timer);
    exchange->transfer.order = read_order(exchange, message);
    return exchange;
}

static void start(objrdma_session_t *session, const objrdma_wire_message_t *message)
{
    ucp_objrdma_server_h server = session->server;
    objrdma_failure_t refusal = {0};
    exchange_t *exchange;

    screen(server, message, &refusal);
    exchange = objrdma_failed(&refusal) ? NULL : create_exchange(session, message);
    if (exchange == NULL) {
        objrdma_fail(&refusal, OBJRDMA_OUTCOME(BUSY), "the server is out of memory");
        tell(server, &(ucp_objrdma_served_t){.operation = verbs[message->type].name,
                                             .client = session->client.name,
                                             .bucket = message->bucket,
                                             .key = message->key,
                                             .message = refusal.message,
                                             .outcome = refusal.outcome});
        objrdma_session_refuse(session, message->cookie, refusal.outcome, refusal.message);
        return;
    }
    ++server->exchanges;
    ucs_list_add_tail(&session->exchanges, &exchange->link);
    objrdma_transfer_start(&server->mover, &exchange->transfer);
    if ((message->type == OBJRDMA_WIRE_PUT) || (message->type == OBJRDMA_WIRE_GET)) {
        add_piece(exchange, 0, message);
    }
}

void objrdma_exchange_reject(objrdma_session_t *session, uint64_t cookie,
                             ucp_objrdma_outcome_t outcome, const char *why)
{
    exchange_t *exchange = find(session, cookie);

    if (exchange != NULL) {
        objrdma_transfer_abort(&exchange->transfer, outcome, why);
    } else {
        objrdma_session_refuse(session, cookie, outcome, why);
    }
}

void objrdma_exchange_receive(objrdma_session_t *session, const objrdma_wire_message_t *message)
{
    const bool starts =
        (message->type >= OBJRDMA_WIRE_PUT) && (message->type <= OBJRDMA_WIRE_DELETE);
    exchange_t *exchange = find(session, message->cookie);

    if ((message->type < OBJRDMA_WIRE_PUT) || (starts && (exchange != NULL))) {
        objrdma_exchange_reject(session, message->cookie, OBJRDMA_OUTCOME(BAD_MESSAGE),
                                "the message came out of turn");
    } else if (starts) {
        start(session, message);
    } else if (exchange == NULL) {
        return; /* it crossed the last reply */
    } else if (message->type == OBJRDMA_WIRE_PIECE) {
        add_piece(exchange, message->sequence, message);
    } else if (message->type == OBJRDMA_WIRE_KEEPALIVE) {
        objrdma_transfer_keep_alive(&exchange->transfer);
    } else {
        objrdma_transfer_abort(&exchange->transfer, OBJRDMA_OUTCOME(CANCELED),
                               "the client gave the request up");
    }
}

void objrdma_exchanges_orphan(objrdma_session_t *session, const char *why)
{
    while (!objrdma_list_is_empty(&session->exchanges)) {
        exchange_t *exchange = objrdma_list_pop(&session->exchanges, exchange_t, link);

        exchange->session = NULL;
        objrdma_transfer_abort(&exchange->transfer, OBJRDMA_OUTCOME(WIRE_FAILED), why);
    }
}
