/*
 * Rendezvous payloads. One is read whole before its request joins a round, so an initiator that is
 * slow, or dies meanwhile, holds up no one else and leaves no gap in a log.
 */
#include "rdmo/worker/worker.h"

#include <string.h>

static void forget_remote(rdmo_inbox_t *inbox)
{
    ucp_objrdma_remote_release(inbox->remote);
    inbox->remote = NULL;
}

/* An initiator changes its token only when its payloads outgrow the window. */
static bool use_token(rdmo_inbox_t *inbox, const char *token)
{
    ucp_objrdma_remote_h remote;

    if ((inbox->remote != NULL) && (strcmp(inbox->token, token) == 0)) {
        return true;
    }
    if (rdmo_rma_import(&inbox->session->worker->rma, token, &remote) != UCS_OK) {
        return false;
    }
    forget_remote(inbox);
    inbox->remote = remote;
    memcpy(inbox->token, token, strlen(token) + 1);
    return true;
}

static rdmo_cause_t start(rdmo_inbox_t *inbox, const rdmo_offer_t *offer)
{
    rdmo_worker_t *worker = inbox->session->worker;

    if (offer->length > worker->max_payload) {
        return RDMO_TOO_LARGE;
    }
    if (!use_token(inbox, offer->token)) {
        return RDMO_FETCH_FAILED;
    }
    if (!rdmo_remote_allows(inbox->remote, offer->offset, offer->length, UCP_OBJRDMA_ACCESS_READ)) {
        return RDMO_MALFORMED;
    }
    if (!rdmo_buffer_reserve(&worker->rma, &inbox->payload, offer->length)) {
        return RDMO_NO_ROOM;
    }
    rdmo_io_get(&inbox->fetch, inbox->remote, offer->offset, inbox->payload.bytes, offer->length,
                inbox->payload.memh);
    return RDMO_DONE;
}

bool rdmo_fetch(rdmo_inbox_t *inbox, rdmo_job_t *job)
{
    rdmo_offer_t offer = {0};

    if (inbox->fetch_state == RDMO_FETCH_IN_ROUND) {
        return false;
    }
    if (!rdmo_offer_decode(job->request.data, job->request.length, &offer)) {
        job->cause = RDMO_MALFORMED;
    } else if (inbox->fetch_state == RDMO_FETCH_IDLE) {
        inbox->fetch_state = RDMO_FETCH_STARTED;
        job->cause = start(inbox, &offer);
    }
    if (inbox->fetch.pending > 0) {
        return false;
    }
    if (inbox->fetch.status != UCS_OK) {
        job->cause = RDMO_FETCH_FAILED;
        inbox->fetch.status = UCS_OK;
        forget_remote(inbox);
    }
    inbox->fetch_state = RDMO_FETCH_IN_ROUND;
    job->request.data = inbox->payload.bytes;
    job->request.length = (job->cause == RDMO_DONE) ? offer.length : 0;
    job->memh = inbox->payload.memh;
    return true;
}
