/*
 * Whose turn it is to send a DC keepalive. A probe of a dead host holds its initiator for seconds,
 * so probes share only a few. Each that is late lets two more go, on initiators made for them, and
 * so any number of silent hosts is soon being asked at once: one connection of each.
 */
#include "base/clock.h"
#include "conn/conn.h"

#include <ucs/sys/math.h>

enum {
    INITIATORS_PER_TURN = 4,
    LOOKS_PER_TIMEOUT = 128
};

/* In place of a count of completions. */
#define NOT_LOOKED_AT UINT64_MAX
#define NO_INITIATOR  (UINT64_MAX - 1)

static unsigned ordinary_turns(const objrdma_iface_t *iface)
{
    return ucs_max(iface->queues.settings.num_dci / INITIATORS_PER_TURN, 1U);
}

static void give_turn(objrdma_conn_t *conn)
{
    objrdma_probes_t *probes = &conn->iface->probes;
    objrdma_probe_t *probe = &conn->probe;

    probe->is_unanswered = probe->has_turn = true;
    probe->ticks = 0;
    probe->completed_at_look = NOT_LOOKED_AT;
    ucs_list_add_tail(&probes->in_turn, &probe->node);
    ++probes->num_turns;
    objrdma_conn_request(conn, OBJRDMA_SEND_PROBE);
}

/* A bare target can be dead on a live host, so it tells nothing about its neighbours. */
static bool speaks_for_host(const objrdma_conn_t *conn)
{
    return objrdma_conn_link(conn)->id != NULL;
}

static objrdma_conn_t *find_leader(const objrdma_conn_t *conn)
{
    objrdma_conn_t *other;

    ucs_list_for_each(other, &conn->iface->probes.in_turn, probe.node) {
        if (objrdma_ip_same_host(&other->peer->ip, &conn->peer->ip) && speaks_for_host(other)) {
            return other;
        }
    }
    return NULL;
}

static void give_turns(objrdma_iface_t *iface)
{
    objrdma_probes_t *probes = &iface->probes;
    const unsigned ordinary = ordinary_turns(iface);

    probes->lacks_initiators &= probes->num_turns > ordinary;
    const unsigned limit = ordinary + (probes->lacks_initiators ? 0 : 2 * probes->num_late);

    while (probes->num_turns < limit && !objrdma_list_is_empty(&probes->waiting)) {
        objrdma_conn_t *conn = objrdma_list_pop(&probes->waiting, objrdma_conn_t, probe.node);
        objrdma_conn_t *leader =
            probes->num_late > 0 && speaks_for_host(conn) ? find_leader(conn) : NULL;

        if (leader != NULL) {
            ucs_list_add_tail(&leader->probe.followers, &conn->probe.node);
        } else {
            give_turn(conn);
        }
    }
    probes->extra_initiators =
        probes->num_turns - ucs_min(probes->num_turns, ordinary) + probes->num_stuck;

    if (!objrdma_list_is_empty(&probes->waiting) && probes->look_at == OBJRDMA_NEVER) {
        probes->look_at = objrdma_now() + iface->queues.settings.timeout / LOOKS_PER_TIMEOUT;
        objrdma_iface_wake_at(iface, probes->look_at);
    }
}

void objrdma_probe_ask_for_turn(objrdma_conn_t *conn)
{
    objrdma_enlist(&conn->iface->probes.waiting, &conn->probe.node);
    give_turns(conn->iface);
}

/* One with nothing outstanding, if there is any: its probe cannot be held up by a slow receiver. */
static objrdma_conn_t *choose_follower(ucs_list_link_t *followers)
{
    objrdma_conn_t *conn;

    ucs_list_for_each(conn, followers, probe.node) {
        if (conn->txq == NULL ? !objrdma_listed(&conn->path_node)
                              : conn->txq->completed == conn->txq->posted) {
            return conn;
        }
    }
    return ucs_list_head(followers, objrdma_conn_t, probe.node);
}

static void end_turn(objrdma_conn_t *conn)
{
    objrdma_probes_t *probes = &conn->iface->probes;
    objrdma_probe_t *probe = &conn->probe;

    objrdma_delist(&probe->node);
    --probes->num_turns;
    probes->num_late -= probe->is_late;
    probe->has_turn = probe->is_late = false;

    if (!objrdma_list_is_empty(&probe->followers)) {
        objrdma_conn_t *next = choose_follower(&probe->followers);

        objrdma_delist(&next->probe.node);
        objrdma_list_move(&next->probe.followers, &probe->followers);
        give_turn(next);
    }
    give_turns(conn->iface);
}

void objrdma_probe_give_up_turn(objrdma_conn_t *conn)
{
    ++conn->iface->probes.num_stuck;
    end_turn(conn);
}

void objrdma_conn_stop_probing(objrdma_conn_t *conn)
{
    objrdma_probe_t *probe = &conn->probe;

    if (probe->has_turn) {
        end_turn(conn);
    } else if (probe->is_unanswered) {
        --conn->iface->probes.num_stuck;
        give_turns(conn->iface);
    } else {
        objrdma_delist(&probe->node);
    }
    probe->is_unanswered = false;
    probe->ticks = 0;
}

/* A probe is late if, between two looks, it got no initiator or that completed nothing at all. */
void objrdma_probes_look(objrdma_iface_t *iface)
{
    objrdma_probes_t *probes = &iface->probes;
    objrdma_conn_t *conn;

    ucs_list_for_each(conn, &probes->in_turn, probe.node) {
        objrdma_probe_t *probe = &conn->probe;
        const uint64_t completed = conn->txq != NULL ? conn->txq->completed : NO_INITIATOR;

        if (!probe->is_late) {
            probe->is_late = probe->completed_at_look == completed;
            probe->completed_at_look = completed;
            probes->num_late += probe->is_late;
        }
    }
    probes->look_at = OBJRDMA_NEVER;
    give_turns(iface);
}
