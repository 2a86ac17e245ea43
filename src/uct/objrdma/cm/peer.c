/* The changes of a peer's state, and the notices that they cause. */
#include "base/clock.h"
#include "cm/private.h"

#include <stdlib.h>

objrdma_peer_t *objrdma_peer_create(objrdma_cm_t *cm, uint64_t instance, const objrdma_ip_t *ip)
{
    objrdma_peer_t *peer = calloc(1, sizeof(*peer));

    if (peer == NULL) {
        return NULL;
    }
    peer->id = objrdma_queues_new_id(cm->queues);
    peer->state = OBJRDMA_PEER_CONNECTING;
    peer->instance = instance;
    peer->ip = *ip;
    peer->deadline = objrdma_now() + cm->queues->settings.timeout;
    peer->redial_at = OBJRDMA_NEVER;
    ucs_list_head_init(&peer->notice_node);
    ucs_list_head_init(&peer->owner_node);
    ucs_list_add_tail(&cm->connecting, &peer->connecting_node);
    objrdma_cm_wake_at(cm, peer->deadline);
    return peer;
}

void objrdma_peer_set_link(objrdma_cm_t *cm, objrdma_peer_t *peer, objrdma_link_t *link)
{
    if (peer->link != NULL) {
        objrdma_link_discard(cm, peer->link);
    }
    peer->link = link;
    peer->redial_at = OBJRDMA_NEVER;
    if (link != NULL) {
        link->peer = peer;
    }
}

void objrdma_peer_destroy(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    objrdma_peer_set_link(cm, peer, NULL);
    objrdma_map_remove(&cm->by_instance, peer->instance, peer);
    objrdma_delist(&peer->connecting_node);
    objrdma_delist(&peer->notice_node);
    free(peer);
}

static void announce(objrdma_cm_t *cm, objrdma_peer_t *peer, objrdma_peer_state_t state)
{
    peer->state = state;
    objrdma_delist(&peer->connecting_node);
    objrdma_enlist(&cm->notices, &peer->notice_node);
    objrdma_bell_ring(cm->bell);
}

void objrdma_peer_up(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    peer->link->state = OBJRDMA_LINK_UP;
    peer->came_up = true;
    announce(cm, peer, OBJRDMA_PEER_UP);
}

void objrdma_peer_down(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault)
{
    if (peer->state == OBJRDMA_PEER_DOWN) {
        return;
    }
    if (!peer->came_up && !peer->is_wanted) {
        ucs_diag("objrdma: %s: a caller at %s did not connect: %s", cm->queues->port->name,
                 objrdma_ip_text(&peer->ip).text, fault->text);
        objrdma_peer_destroy(cm, peer);
        return;
    }

    /* A link that came up is the worker's until it releases the peer. */
    if (!peer->came_up) {
        objrdma_peer_set_link(cm, peer, NULL);
    }
    peer->fault = *fault;
    objrdma_map_remove(&cm->by_instance, peer->instance, peer);
    announce(cm, peer, OBJRDMA_PEER_DOWN);
}
