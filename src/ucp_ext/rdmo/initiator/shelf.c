#include "rdmo/initiator/shelf.h"

#include "uct/objrdma/base/fault.h"

enum {
    SMALLEST_SHELF = 256 << 10
};

/* Only an empty shelf grows, so the worker is done with the old window. */
static ucs_status_t grow(rdmo_shelf_t *shelf, const char *worker_ip, size_t length)
{
    const ucp_objrdma_exporter_params_t towards_worker = {
        .field_mask = UCP_OBJRDMA_EXPORTER_FIELD_PEER, .peer = worker_ip};
    ucp_objrdma_window_params_t params = {.field_mask = UCP_OBJRDMA_WINDOW_FIELD_LENGTH,
                                          .length = SMALLEST_SHELF};

    while (params.length < length) {
        params.length *= 2;
    }
    if (shelf->exporter == NULL) {
        OBJRDMA_TRY(ucp_objrdma_exporter_open(&towards_worker, &shelf->exporter));
    }
    if (shelf->window != NULL) {
        OBJRDMA_TRY(ucp_objrdma_window_revoke(shelf->window, 0));
    }
    shelf->window = NULL;
    shelf->size = 0;
    OBJRDMA_TRY(ucp_objrdma_window_open(shelf->exporter, &params, &shelf->window));
    OBJRDMA_TRY(ucp_objrdma_window_token(shelf->window, NULL, shelf->token, sizeof(shelf->token)));
    shelf->size = params.length;
    return UCS_OK;
}

ucs_status_t rdmo_shelf_take(rdmo_shelf_t *shelf, const char *worker_ip, rdmo_offer_t *offer,
                             uint8_t **payload_p)
{
    uint64_t start = shelf->head;

    if (offer->length > shelf->size) {
        const ucs_status_t status =
            rdmo_shelf_is_empty(shelf) ? grow(shelf, worker_ip, offer->length) : UCS_INPROGRESS;

        /* To the caller, UCS_ERR_NO_RESOURCE means to try again. */
        if (status != UCS_OK) {
            return (status == UCS_ERR_NO_RESOURCE) ? UCS_ERR_NO_MEMORY : status;
        }
    }
    if (start % shelf->size + offer->length > shelf->size) {
        start += shelf->size - start % shelf->size;
    }
    if (rdmo_shelf_is_empty(shelf)) {
        shelf->tail = start;
    } else if (start + offer->length - shelf->tail > shelf->size) {
        return UCS_INPROGRESS;
    }
    shelf->head = start + offer->length;
    offer->offset = start % shelf->size;
    offer->token = shelf->token;
    *payload_p = (uint8_t *)ucp_objrdma_window_address(shelf->window) + offer->offset;
    return UCS_OK;
}

void rdmo_shelf_release(rdmo_shelf_t *shelf, uint64_t head)
{
    if (head > shelf->tail) {
        shelf->tail = head;
    }
}

void rdmo_shelf_cleanup(rdmo_shelf_t *shelf)
{
    if (shelf->exporter != NULL) {
        ucp_objrdma_exporter_close(shelf->exporter);
    }
    *shelf = (rdmo_shelf_t){0};
}
