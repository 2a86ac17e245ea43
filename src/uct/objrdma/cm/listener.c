/* The passive side of a handshake. */
#include "base/random.h"
#include "cm/private.h"

#include <errno.h>
#include <ucs/sys/math.h>

enum {
    BACKLOG = 1024 /* the kernel's default cap */
};

/* Returns an errno value. */
static int listen_on(objrdma_cm_t *cm, uint16_t port, objrdma_fault_t *fault)
{
    objrdma_ip_t ip = cm->queues->port->ip;

    if (objrdma_cm_create_id(cm, NULL, &cm->listener, fault) != UCS_OK) {
        return EIO;
    }

    objrdma_ip_set_port(&ip, port);
    if (rdma_bind_addr(cm->listener, &ip.any) != 0 || rdma_listen(cm->listener, BACKLOG) != 0) {
        const int error = errno;

        objrdma_fault_describe(fault, UCS_ERR_IO_ERROR,
                               "cannot listen on %s: %m; check 'ip address' and "
                               "UCX_OBJRDMA_PORT_RANGE",
                               objrdma_ip_text(&ip).text);
        objrdma_listener_close(cm);
        return error;
    }

    objrdma_ip_set_port(&ip, ntohs(rdma_get_src_port(cm->listener)));
    cm->address.listener = ip;
    return 0;
}

ucs_status_t objrdma_listener_open(objrdma_cm_t *cm, objrdma_fault_t *fault)
{
    const ucs_range_spec_t *range = &cm->queues->settings.port_range;
    const unsigned size = range->last - range->first + 1;
    const unsigned start = objrdma_random() % size; /* spares the ranks of a host a race */

    /* On iWARP the port is a TCP port as well, so even the kernel's own choice can be taken. */
    const unsigned tries = range->last == 0 ? 16 : size;

    for (unsigned i = 0; i < tries; ++i) {
        const int error = listen_on(cm, range->first + (start + i) % size, fault);

        if (error != EADDRINUSE) {
            return error == 0 ? UCS_OK : UCS_ERR_IO_ERROR;
        }
    }
    return objrdma_fault(
        fault, UCS_ERR_BUSY,
        "every port from %u to %u is in use; check that UCX_OBJRDMA_PORT_RANGE has "
        "one for each worker on this host",
        range->first, range->last);
}

void objrdma_listener_close(objrdma_cm_t *cm)
{
    if (cm->listener != NULL) {
        rdma_destroy_id(cm->listener);
        cm->listener = NULL;
    }
}

static void reject(const objrdma_cm_t *cm, const objrdma_cm_event_t *request,
                   objrdma_hello_status_t status)
{
    objrdma_hello_t hello = objrdma_cm_hello(cm, request->hello.source_instance);

    /* A stray caller does not learn the instance id from being refused. */
    hello.source_instance = 0;
    hello.status = status;
    hello = objrdma_hello_pack(&hello);
    rdma_reject(request->id, &hello, sizeof(hello));
    rdma_destroy_id(request->id);
}

static objrdma_hello_status_t check_hello(const objrdma_cm_t *cm, const objrdma_cm_event_t *request)
{
    const objrdma_hello_t *hello = &request->hello;

    if (request->parsed != OBJRDMA_HELLO_OK) {
        return request->parsed;
    }
    const bool is_import = hello->flags & OBJRDMA_HELLO_FLAG_IMPORT;
    if (hello->target_instance != cm->address.instance || is_import != cm->queues->is_passive) {
        return is_import ? OBJRDMA_HELLO_OTHER_SECRET : OBJRDMA_HELLO_OTHER_INSTANCE;
    }
    if (is_import) {
        return OBJRDMA_HELLO_OK;
    }
    if (hello->segment_units != objrdma_cm_hello(cm, 0).segment_units) {
        return OBJRDMA_HELLO_OTHER_SEGMENT;
    }
    return hello->credits == 0 ? OBJRDMA_HELLO_MALFORMED : OBJRDMA_HELLO_OK;
}

static const char *refusal_text(objrdma_hello_status_t status)
{
    switch (status) {
    case OBJRDMA_HELLO_OTHER_VERSION:
        return "it speaks another protocol version";
    case OBJRDMA_HELLO_OTHER_INSTANCE:
        return "it wants an earlier instance on this port";
    case OBJRDMA_HELLO_OTHER_SECRET:
        return "its token's secret is wrong";
    case OBJRDMA_HELLO_OTHER_SEGMENT:
        return "its UCX_OBJRDMA_SEG_SIZE differs";
    default:
        return "its hello is not objrdma's";
    }
}

/* Whether a connection that we have, or are making, stands against this request. */
static bool is_crossed(const objrdma_cm_t *cm, const objrdma_peer_t *peer,
                       const objrdma_hello_t *hello)
{
    if (peer == NULL || peer->link == NULL) {
        return false;
    }
    if (peer->state == OBJRDMA_PEER_UP) {
        return peer->link->peer_hello.conn_id == hello->conn_id; /* the loser's request, late */
    }
    return peer->link->state == OBJRDMA_LINK_WAIT_REPLY &&
           cm->address.instance > hello->source_instance;
}

static objrdma_hello_status_t choose_path(const objrdma_cm_t *cm, const objrdma_hello_t *hello,
                                          objrdma_path_t **path_p)
{
    if (hello->flags & OBJRDMA_HELLO_FLAG_DC) {
        *path_p = cm->dc;
        return cm->dc != NULL ? OBJRDMA_HELLO_OK : OBJRDMA_HELLO_USE_RC;
    }
    *path_p = cm->rc;
    return (hello->flags & OBJRDMA_HELLO_FLAG_CAN_DC) && objrdma_cm_prefers_dc(cm)
               ? OBJRDMA_HELLO_USE_DC
               : OBJRDMA_HELLO_OK;
}

static ucs_status_t accept_link(objrdma_link_t *link, const objrdma_cm_event_t *request,
                                objrdma_fault_t *fault)
{
    objrdma_hello_t wire;

    link->id = request->id;
    link->peer_hello = request->hello;
    if (!objrdma_queues_on_iwarp(link->path->queues)) {
        link->reads_out = ucs_min(link->reads_out, request->reads_out);
        link->reads_in = ucs_min(link->reads_in, request->reads_in);
    }

    const ucs_status_t status = link->path->ops->open_link(link->path, link, fault);
    if (status != UCS_OK) {
        return status == UCS_ERR_UNSUPPORTED ? UCS_ERR_NO_RESOURCE : status; /* no call for RC */
    }
    OBJRDMA_TRY(link->path->ops->connect_link(link->path, link, fault));

    struct rdma_conn_param params = objrdma_link_params(link, &wire);
    if (rdma_accept(link->id, &params) != 0) {
        objrdma_fault_call(fault, "rdma_accept", errno);
        return UCS_ERR_CONNECTION_RESET; /* most likely the caller has given up */
    }
    link->id->context = link;
    link->state = OBJRDMA_LINK_WAIT_CONFIRM;
    return UCS_OK;
}

static ucs_status_t accept_peer(objrdma_cm_t *cm, objrdma_peer_t *peer, objrdma_path_t *path,
                                const objrdma_cm_event_t *request, objrdma_fault_t *fault)
{
    objrdma_link_t *link = objrdma_link_create(cm, path, peer);
    if (link == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    const ucs_status_t status = accept_link(link, request, fault);
    if (status != UCS_OK) {
        link->id = NULL; /* still needed for the rejection */
        objrdma_link_destroy(cm, link);
        return status;
    }
    objrdma_peer_set_link(cm, peer, link);
    return UCS_OK;
}

/* A handshake under way yields to the request. A connection that is up is only superseded. */
static ucs_status_t admit(objrdma_cm_t *cm, objrdma_peer_t *known, objrdma_path_t *path,
                          const objrdma_cm_event_t *request, const objrdma_ip_t *caller,
                          objrdma_fault_t *fault)
{
    const uint64_t instance = request->hello.source_instance;

    if (known != NULL && known->state == OBJRDMA_PEER_CONNECTING) {
        return accept_peer(cm, known, path, request, fault);
    }

    objrdma_peer_t *peer = objrdma_peer_create(cm, instance, caller);
    if (peer == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    const ucs_status_t status = accept_peer(cm, peer, path, request, fault);
    if (status != UCS_OK) {
        objrdma_peer_destroy(cm, peer);
    } else if (instance != cm->address.instance && !cm->queues->is_passive) {
        /* Without memory for this, our own endpoints to the caller dial it separately. */
        objrdma_map_put(&cm->by_instance, instance, peer);
    }
    return status;
}

void objrdma_listener_handle_request(objrdma_cm_t *cm, const objrdma_cm_event_t *request)
{
    const objrdma_hello_t *hello = &request->hello;
    const char *port = cm->queues->port->name;
    objrdma_ip_t caller = {0};
    objrdma_path_t *path = NULL;
    objrdma_fault_t fault;

    objrdma_ip_from_sockaddr(rdma_get_peer_addr(request->id), &caller);
    objrdma_hello_status_t verdict = check_hello(cm, request);
    if (verdict != OBJRDMA_HELLO_OK) {
        objrdma_cm_count_bad_hello(cm, &caller, refusal_text(verdict));
        reject(cm, request, verdict);
        return;
    }

    /* An iface that dials itself keeps both ends apart. */
    objrdma_peer_t *known = hello->source_instance == cm->address.instance
                                ? NULL
                                : objrdma_map_get(&cm->by_instance, hello->source_instance);

    verdict = is_crossed(cm, known, hello) ? OBJRDMA_HELLO_CROSSED : choose_path(cm, hello, &path);
    if (verdict != OBJRDMA_HELLO_OK) {
        reject(cm, request, verdict);
        return;
    }

    const ucs_status_t status = admit(cm, known, path, request, &caller, &fault);
    if (status == UCS_ERR_UNSUPPORTED) {
        reject(cm, request, OBJRDMA_HELLO_USE_RC);
    } else if (status != UCS_OK) {
        ucs_log(status == UCS_ERR_CONNECTION_RESET ? UCS_LOG_LEVEL_DIAG : UCS_LOG_LEVEL_ERROR,
                "objrdma: %s: cannot accept %s: %s", port, objrdma_ip_text(&caller).text,
                fault.text);
        reject(cm, request, OBJRDMA_HELLO_NO_RESOURCES);
    }
}
