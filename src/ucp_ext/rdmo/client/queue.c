/* A queue at the worker, and the ticket that admits an initiator to it. */
#include "rdmo/client/client.h"

#include <stdlib.h>
#include <string.h>

ucs_status_t ucp_objrdma_rdmo_queue_create(ucp_objrdma_rdmo_client_h client,
                                           ucp_objrdma_rdmo_queue_h *queue_p)
{
    ucp_objrdma_rdmo_queue_h queue = malloc(sizeof(*queue));
    rdmo_ticket_t ticket;
    rdmo_reply_t answer;
    const ucs_status_t status =
        (queue != NULL) ? rdmo_client_call(client, (rdmo_request_t){.op = RDMO_OP_QUEUE_CREATE},
                                           "make a queue", &answer)
                        : objrdma_error(UCS_ERR_NO_MEMORY, "no memory for a queue");

    if (status != UCS_OK) {
        free(queue);
        return status;
    }
    queue->client = client;
    queue->id = ticket.queue = answer.args[0];
    rdmo_secret_format(&answer.args[1], ticket.secret);
    memcpy(ticket.address, client->public_address, sizeof(ticket.address));
    rdmo_ticket_format(&ticket, queue->ticket);
    ucs_list_add_tail(&client->queues, &queue->link);
    *queue_p = queue;
    return UCS_OK;
}

const char *ucp_objrdma_rdmo_queue_ticket(ucp_objrdma_rdmo_queue_h queue)
{
    return queue->ticket;
}

void ucp_objrdma_rdmo_queue_destroy(ucp_objrdma_rdmo_queue_h queue)
{
    if (queue != NULL) {
        rdmo_client_let_go(queue->client, RDMO_OP_QUEUE_DESTROY, queue->id);
        ucs_list_del(&queue->link);
        free(queue);
    }
}
