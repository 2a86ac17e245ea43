/* One object on its way: a put from a file, a get into one, or a get and a put around a pipe. */
#ifndef OBJRDMA_COMMAND_TRANSFER_H
#define OBJRDMA_COMMAND_TRANSFER_H

#include "client/session.h"
#include "copy/channel.h"
#include "copy/draft.h"

typedef struct {
    FILE *json; /* NULL for none */
    bool is_verbose;
} transfer_output_t;

typedef struct {
    char *source; /* as they are shown */
    char *target;
    ucp_objrdma_request_h get;
    ucp_objrdma_request_h put;
    channel_t sink; /* the get's */
    channel_t feed; /* the put's */
    draft_t draft;
    uint64_t size; /* a put's, or UCP_OBJRDMA_SIZE_UNKNOWN */
    double start;
    exit_code_t code; /* of a failure on this side, which has been reported */
} transfer_t;

transfer_t *transfer_create(const char *source, const char *target);

/* Reports why the transfer cannot go on. */
void transfer_fail(transfer_t *transfer, exit_code_t code, const char *cause);

/* Each takes `fd`. If that is -1, it fails the transfer with errno. */
void transfer_put(transfer_t *transfer, ucp_objrdma_client_h client, const location_t *target,
                  int fd);
void transfer_get(transfer_t *transfer, ucp_objrdma_client_h client, const location_t *source,
                  int fd);

void transfer_relay(transfer_t *transfer, ucp_objrdma_client_h from, const location_t *source,
                    ucp_objrdma_client_h to, const location_t *target);

/* Call it after each progress: it passes the end of one half of a relay on to the other. */
bool transfer_has_ended(transfer_t *transfer);

/* Whether the next thing to happen is the get's. */
bool transfer_awaits_source(const transfer_t *transfer);

/* The put's, in a relay. */
static inline const ucp_objrdma_result_t *transfer_result(const transfer_t *transfer)
{
    return ucp_objrdma_request_result((transfer->put != NULL) ? transfer->put : transfer->get);
}

uint64_t transfer_bytes(const transfer_t *transfer);
uint64_t transfer_size(const transfer_t *transfer);

/* Cancels it or puts its file in place, reports, and frees it. */
exit_code_t transfer_finish(transfer_t *transfer, const transfer_output_t *output);

#endif
