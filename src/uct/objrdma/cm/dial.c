/* The active side of a handshake. */
#include "base/clock.h"
#include "cm/private.h"
#include "queue/wr_id.h"

#include <errno.h>
#include <string.h>

#define FIRST_RETRY_DELAY 0.005
#define CROSSED_DELAY     0.2 /* the other side's request should come long before this */

enum {
    MAX_RETRIES = 6,
    RESOLVE_TIMEOUT_MS = 2000,

    /* The reasons in a rejection on InfiniBand and RoCE. */
    REJECT_NO_LISTENER = 8,
    REJECT_STALE = 10
};

static void wait_and_dial(objrdma_cm_t *cm, objrdma_peer_t *peer, double delay)
{
    objrdma_peer_set_link(cm, peer, NULL);
    peer->redial_at = objrdma_now() + delay;
    objrdma_cm_wake_at(cm, peer->redial_at);
}

/* For faults that may pass: a lost look-up, a full backlog, a number that the peer remembers. */
void objrdma_dial_again(objrdma_cm_t *cm, objrdma_peer_t *peer, const objrdma_fault_t *fault)
{
    const double delay = FIRST_RETRY_DELAY * (1U << peer->num_retries);

    if (peer->num_retries++ == MAX_RETRIES || objrdma_now() + delay >= peer->deadline) {
        objrdma_peer_down(cm, peer, fault);
    } else {
        wait_and_dial(cm, peer, delay);
    }
}

static void fail_to_reach(objrdma_cm_t *cm, objrdma_link_t *link, const char *step, int error)
{
    objrdma_fault_t fault;

    objrdma_fault_describe(&fault, UCS_ERR_UNREACHABLE,
                           "%s failed: %s; check that the host is up, 'ip route get' for its "
                           "address, and UCX_OBJRDMA_SOURCE_ADDRESS",
                           step, strerror(error < 0 ? -error : error));
    objrdma_dial_again(cm, link->peer, &fault);
}

static void fail_as_absent(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    objrdma_fault_t fault;

    objrdma_fault_describe(&fault, UCS_ERR_UNREACHABLE,
                           "nothing listens there; check that the peer's process is running and "
                           "its worker is open");
    objrdma_peer_down(cm, peer, &fault);
}

void objrdma_dial(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    const bool can_dc = cm->dc != NULL && !peer->refuses_dc;
    objrdma_ip_t source = cm->queues->port->ip;
    objrdma_ip_t target = peer->ip;
    objrdma_fault_t fault;

    objrdma_peer_set_link(cm, peer, NULL);
    const bool takes_dc = can_dc && (peer->asks_for_dc || objrdma_cm_prefers_dc(cm));
    objrdma_link_t *link = objrdma_link_create(cm, takes_dc ? cm->dc : cm->rc, peer);
    if (link == NULL) {
        objrdma_fault_no_memory(&fault);
        objrdma_peer_down(cm, peer, &fault);
        return;
    }

    link->is_dialler = true;
    link->hello.flags |= can_dc ? OBJRDMA_HELLO_FLAG_CAN_DC : 0;
    objrdma_peer_set_link(cm, peer, link);
    if (objrdma_cm_create_id(cm, link, &link->id, &fault) != UCS_OK) {
        objrdma_peer_down(cm, peer, &fault);
        return;
    }

    if (objrdma_ip_is_link_local(&target)) {
        target.v6.sin6_scope_id = cm->queues->port->ifindex;
    }
    link->state = OBJRDMA_LINK_WAIT_ADDRESS;
    if (rdma_resolve_addr(link->id, &source.any, &target.any, RESOLVE_TIMEOUT_MS) != 0) {
        fail_to_reach(cm, link, "resolving its address", errno);
    }
}

static void resolve_route(objrdma_cm_t *cm, objrdma_link_t *link)
{
    link->state = OBJRDMA_LINK_WAIT_ROUTE;
    if (rdma_resolve_route(link->id, RESOLVE_TIMEOUT_MS) != 0) {
        fail_to_reach(cm, link, "resolving the route", errno);
    }
}

void objrdma_dial_unsent(objrdma_cm_t *cm, objrdma_link_t *link, int error)
{
    link->state = OBJRDMA_LINK_ENDED;
    if (error == ECONNREFUSED) {
        fail_as_absent(cm, link->peer);
    } else {
        fail_to_reach(cm, link, "rdma_connect", error);
    }
}

static void send_request(objrdma_cm_t *cm, objrdma_link_t *link)
{
    objrdma_fault_t fault;

    if (link->path->ops->open_link(link->path, link, &fault) != UCS_OK) {
        objrdma_peer_down(cm, link->peer, &fault);
        return;
    }

    link->state = OBJRDMA_LINK_WAIT_REPLY;
    const int error = objrdma_link_connect(link);
    if (error != 0) {
        objrdma_dial_unsent(cm, link, error);
    } else if (link->dialler != NULL) {
        objrdma_cm_wake_at(cm, objrdma_now() + OBJRDMA_DIALLER_POLL_INTERVAL);
    }
}

/* Describes an answer that ends the attempt for good. */
static void describe_refusal(const objrdma_cm_t *cm, const objrdma_cm_event_t *event,
                             objrdma_fault_t *fault)
{
    const objrdma_hello_t *hello = &event->hello;

    switch (event->parsed != OBJRDMA_HELLO_OK ? event->parsed : hello->status) {
    case OBJRDMA_HELLO_OTHER_VERSION:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "it speaks protocol version %u and we speak version %u; check that "
                               "both hosts run the same objrdma",
                               hello->version, OBJRDMA_HELLO_VERSION);
        break;
    case OBJRDMA_HELLO_OTHER_SECRET:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "the exporter there refused the token's secret; check that the "
                               "token is whole and that its exporter is still open");
        break;
    case OBJRDMA_HELLO_OTHER_INSTANCE:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "another instance now listens there and refused us; check whether "
                               "the peer restarted, which makes its old address void");
        break;
    case OBJRDMA_HELLO_OTHER_SEGMENT:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "its segments have %u bytes and ours have %zu; check that "
                               "UCX_OBJRDMA_SEG_SIZE is the same on both hosts",
                               hello->segment_units * OBJRDMA_SEGMENT_UNIT,
                               cm->queues->rx_layout.segment);
        break;
    case OBJRDMA_HELLO_NO_RESOURCES:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "it refused for lack of resources; check its log and its "
                               "locked-memory limit ('ulimit -l')");
        break;
    default:
        objrdma_fault_describe(fault, UCS_ERR_REJECTED,
                               "it refused us, or its answer is not objrdma's; check that the peer "
                               "is still the process that listens there");
        break;
    }
}

static void switch_to_rc(objrdma_cm_t *cm, objrdma_peer_t *peer)
{
    peer->refuses_dc = true;
    objrdma_dial(cm, peer);
}

/* Returns whether the rejection was an instruction, and has been followed. */
static bool follow_rejection(objrdma_cm_t *cm, objrdma_link_t *link, uint8_t status)
{
    objrdma_peer_t *peer = link->peer;

    if (status == OBJRDMA_HELLO_CROSSED) {
        wait_and_dial(cm, peer, CROSSED_DELAY);
    } else if (status == OBJRDMA_HELLO_USE_RC && link->path != cm->rc) {
        switch_to_rc(cm, peer);
    } else if (status == OBJRDMA_HELLO_USE_DC && !peer->asks_for_dc) {
        peer->asks_for_dc = true;
        objrdma_dial(cm, peer);
    } else {
        return false;
    }
    return true;
}

static void handle_rejection(objrdma_cm_t *cm, objrdma_link_t *link,
                             const objrdma_cm_event_t *event)
{
    objrdma_fault_t fault;

    link->state = OBJRDMA_LINK_ENDED;
    if (event->parsed == OBJRDMA_HELLO_OK && follow_rejection(cm, link, event->hello.status)) {
        return;
    }
    if (event->is_bare && (event->status == REJECT_NO_LISTENER || event->status == -ECONNREFUSED)) {
        fail_as_absent(cm, link->peer);
        return;
    }

    describe_refusal(cm, event, &fault);
    if (event->status == REJECT_STALE && link->qpn != NULL) {
        link->state =
            OBJRDMA_LINK_WAIT_CONFIRM; /* the peer knows this number: keep it out of use */
    }
    if (event->is_bare) {
        objrdma_dial_again(cm, link->peer, &fault);
    } else {
        objrdma_peer_down(cm, link->peer, &fault);
    }
}

/* iWARP lets the other side send only after it has received something. */
static ucs_status_t send_first_message(const objrdma_link_t *link, objrdma_fault_t *fault)
{
    struct ibv_send_wr request = {.wr_id = objrdma_wr_id(OBJRDMA_WR_SEND, 0),
                                  .opcode = IBV_WR_SEND};
    struct ibv_send_wr *refused;
    const int error = ibv_post_send(link->qp, &request, &refused);

    return error == 0 ? UCS_OK : objrdma_fault_call(fault, "ibv_post_send", error);
}

static ucs_status_t finish(objrdma_cm_t *cm, objrdma_link_t *link, const objrdma_cm_event_t *event,
                           objrdma_fault_t *fault)
{
    const objrdma_hello_t *hello = &event->hello;

    if (event->parsed != OBJRDMA_HELLO_OK || hello->status != OBJRDMA_HELLO_OK ||
        hello->source_instance != link->peer->instance ||
        (objrdma_link_has_frames(link) &&
         (hello->credits == 0 || hello->segment_units != link->hello.segment_units)) ||
        ((hello->flags ^ link->hello.flags) & OBJRDMA_HELLO_FLAG_DC)) {
        describe_refusal(cm, event, fault);
        return UCS_ERR_REJECTED;
    }

    link->peer_hello = *hello;
    const ucs_status_t status = link->path->ops->connect_link(link->path, link, fault);
    if (status != UCS_OK) {
        return status;
    }
    if (objrdma_queues_on_iwarp(cm->queues)) {
        return objrdma_link_has_frames(link) ? send_first_message(link, fault) : UCS_OK;
    }
    return rdma_establish(link->id) == 0 ? UCS_OK
                                         : objrdma_fault_call(fault, "rdma_establish", errno);
}

static void handle_reply(objrdma_cm_t *cm, objrdma_link_t *link, const objrdma_cm_event_t *event)
{
    objrdma_fault_t fault;

    link->state = OBJRDMA_LINK_WAIT_CONFIRM;
    objrdma_link_connect_error(link);

    const ucs_status_t status = finish(cm, link, event, &fault);
    if (status == UCS_OK) {
        objrdma_peer_up(cm, link->peer);
    } else if (status == UCS_ERR_UNSUPPORTED && link->path != cm->rc) {
        switch_to_rc(cm, link->peer);
    } else {
        objrdma_peer_down(cm, link->peer, &fault);
    }
}

void objrdma_dial_handle(objrdma_cm_t *cm, objrdma_link_t *link, const objrdma_cm_event_t *event)
{
    switch (event->type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        resolve_route(cm, link);
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED:
        send_request(cm, link);
        break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
    case RDMA_CM_EVENT_ESTABLISHED: /* iWARP's form of it */
        handle_reply(cm, link, event);
        break;
    case RDMA_CM_EVENT_REJECTED:
        handle_rejection(cm, link, event);
        break;
    case RDMA_CM_EVENT_ADDR_ERROR:
        fail_to_reach(cm, link, "resolving its address", event->status);
        break;
    case RDMA_CM_EVENT_ROUTE_ERROR:
        fail_to_reach(cm, link, "resolving the route", event->status);
        break;
    default:
        link->state = OBJRDMA_LINK_WAIT_CONFIRM; /* over, but the peer may have seen the request */
        fail_to_reach(cm, link, "connecting", event->status < 0 ? event->status : ECONNRESET);
        break;
    }
}
