/* A client's keys and queues. */
#include "rdmo/worker/worker.h"

#include <stdlib.h>
#include <unistd.h>

void rdmo_region_destroy(rdmo_owner_t *owner, rdmo_region_t *region)
{
    if (region == NULL) {
        return;
    }
    if (region->id != 0) {
        rdmo_table_remove(&owner->regions, region->id);
        --owner->worker->num_regions;
    }
    ucp_objrdma_remote_release(region->remote);
    free(region);
}

/* One flush has to cover a round, and one connection keeps a pointer behind its data. */
static bool is_on_common_endpoint(const rdmo_owner_t *owner, ucp_objrdma_remote_h remote)
{
    for (unsigned i = 0; i < owner->regions.size; ++i) {
        const rdmo_region_t *other = owner->regions.slots[i].value;

        if (other != NULL) {
            return rdmo_remotes_share_endpoint(other->remote, remote);
        }
    }
    return true;
}

static rdmo_cause_t import_region(rdmo_owner_t *owner, const rdmo_request_t *command,
                                  rdmo_region_t *region)
{
    const char *token = rdmo_token_decode(command->data, command->length);

    if (token == NULL) {
        return RDMO_MALFORMED;
    }
    if (rdmo_rma_import(&owner->worker->rma, token, &region->remote) != UCS_OK) {
        return RDMO_CLIENT_UNREACHABLE;
    }
    if (!is_on_common_endpoint(owner, region->remote)) {
        objrdma_set_error("the connection of its other keys has failed; make a new client");
        return RDMO_CLIENT_UNREACHABLE;
    }
    return rdmo_remote_allows(region->remote, 0, region->length,
                              UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE)
               ? RDMO_DONE
               : RDMO_BAD_RANGE;
}

static rdmo_cause_t create_region(rdmo_owner_t *owner, const rdmo_request_t *command,
                                  rdmo_reply_t *answer)
{
    rdmo_region_t *region = malloc(sizeof(*region));
    rdmo_cause_t cause = RDMO_DONE;

    if (region == NULL) {
        return RDMO_NO_ROOM;
    }
    *region = (rdmo_region_t){.address = command->args[0], .length = command->args[1]};
    if ((region->length == 0) || (region->length > UINT64_MAX - region->address)) {
        cause = RDMO_BAD_RANGE;
    } else if (owner->memory == &rdmo_remote_memory) {
        cause = import_region(owner, command, region);
    }
    if (cause == RDMO_DONE) {
        region->id = rdmo_table_add(&owner->regions, RDMO_TABLE_MAX, region);
        cause = (region->id != 0) ? RDMO_DONE : RDMO_NO_ROOM;
    }
    if (cause != RDMO_DONE) {
        rdmo_region_destroy(owner, region);
        return cause;
    }
    ++owner->worker->num_regions;
    answer->args[0] = region->id;
    return RDMO_DONE;
}

static rdmo_cause_t destroy_region(rdmo_owner_t *owner, uint64_t id)
{
    rdmo_region_t *region = rdmo_table_find(&owner->regions, id);

    if (region == NULL) {
        return RDMO_BAD_KEY;
    }
    rdmo_region_destroy(owner, region);
    return RDMO_DONE;
}

static rdmo_cause_t create_queue(rdmo_owner_t *owner, rdmo_reply_t *answer)
{
    rdmo_worker_t *worker = owner->worker;
    rdmo_queue_t *queue = calloc(1, sizeof(*queue));
    uint64_t *secret = &answer->args[1];

    if ((queue != NULL) && (getentropy(secret, 2 * sizeof(*secret)) == 0)) {
        queue->id = rdmo_table_add(&worker->queues, worker->max_queues, queue);
    }
    if ((queue == NULL) || (queue->id == 0)) {
        free(queue);
        return RDMO_NO_ROOM;
    }
    queue->owner = owner;
    rdmo_secret_format(secret, queue->secret);
    ucs_list_add_tail(&owner->queues, &queue->link);
    answer->args[0] = queue->id;
    return RDMO_DONE;
}

void rdmo_queue_destroy(rdmo_queue_t *queue, rdmo_cause_t cause)
{
    if (queue->inbox != NULL) {
        rdmo_inbox_close(queue->inbox, cause);
    }
    rdmo_table_remove(&queue->owner->worker->queues, queue->id);
    ucs_list_del(&queue->link);
    free(queue);
}

static rdmo_cause_t destroy_queue(rdmo_owner_t *owner, uint64_t id)
{
    rdmo_queue_t *queue = rdmo_table_find(&owner->worker->queues, id);

    if ((queue == NULL) || (queue->owner != owner)) {
        return RDMO_QUEUE_GONE;
    }
    rdmo_queue_destroy(queue, RDMO_QUEUE_GONE);
    return RDMO_DONE;
}

void rdmo_setup_execute(rdmo_owner_t *owner, const rdmo_request_t *command, rdmo_reply_t *answer)
{
    switch (command->op) {
    case RDMO_OP_KEY_CREATE:
        answer->cause = create_region(owner, command, answer);
        break;
    case RDMO_OP_KEY_DESTROY:
        answer->cause = destroy_region(owner, command->args[0]);
        break;
    case RDMO_OP_QUEUE_CREATE:
        answer->cause = create_queue(owner, answer);
        break;
    case RDMO_OP_QUEUE_DESTROY:
        answer->cause = destroy_queue(owner, command->args[0]);
        break;
    default:
        answer->cause = RDMO_UNKNOWN;
    }
}
