#include "cm/link.h"

#include "base/clock.h"
#include "base/random.h"
#include "cm/private.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <ucs/sys/math.h>

/*
 * On iWARP, rdma_connect makes the TCP connection before it returns, which takes minutes if the
 * peer's host is silent. UCX's async thread serves every other peer, so it must not be the caller.
 */
typedef struct objrdma_dialler {
    pthread_t thread;
    struct rdma_cm_id *id;
    struct rdma_conn_param params;
    objrdma_hello_t wire;
    int error;
} dialler_t;

objrdma_link_t *objrdma_link_create(objrdma_cm_t *cm, objrdma_path_t *path,
                                    const objrdma_peer_t *peer)
{
    const struct ibv_device_attr *device = &cm->queues->device->attr;
    objrdma_link_t *link = calloc(1, sizeof(*link));

    if (link == NULL) {
        return NULL;
    }

    link->path = path;
    link->state = OBJRDMA_LINK_ENDED;
    link->reads_out = ucs_min(device->max_qp_init_rd_atom, (int)OBJRDMA_MAX_READS);
    link->reads_in = ucs_min(device->max_qp_rd_atom, (int)OBJRDMA_MAX_READS);
    link->hello = objrdma_cm_hello(cm, peer->instance);
    if (peer->is_import) {
        /* An exporter learns nothing that would let it reach this iface. */
        link->hello.flags = OBJRDMA_HELLO_FLAG_IMPORT;
        link->hello.source_instance = objrdma_random();
    } else {
        link->hello.conn_id = peer->id;
        link->hello.credits = cm->queues->is_passive ? 0 : cm->queues->first_window;
        link->hello.landing_key = cm->queues->landing->rkey;
        link->hello.landing_address = (uintptr_t)cm->queues->landing->addr;
    }
    ucs_list_head_init(&link->discarded_node);
    ++path->num_links;
    return link;
}

struct rdma_conn_param objrdma_link_params(const objrdma_link_t *link, objrdma_hello_t *wire)
{
    *wire = objrdma_hello_pack(&link->hello);
    return (struct rdma_conn_param){
        .private_data = wire,
        .private_data_len = sizeof(*wire),
        .responder_resources = link->reads_in,
        .initiator_depth = link->reads_out,
        .retry_count = OBJRDMA_RETRY_COUNT,
        .rnr_retry_count = OBJRDMA_RNR_RETRY_COUNT,
        .srq = link->path->queues->shared != NULL && objrdma_link_has_frames(link),
        .qp_num = link->qp_num,
    };
}

ucs_status_t objrdma_link_qp_attr(const objrdma_link_t *link, struct ibv_qp_attr *attr, int *mask_p,
                                  objrdma_fault_t *fault)
{
    if (rdma_init_qp_attr(link->id, attr, mask_p) == 0) {
        return UCS_OK;
    }
    if (errno == EINVAL) {
        return objrdma_fault(
            fault, UCS_ERR_CONNECTION_RESET,
            "it broke off the handshake; check whether its process died, and its log");
    }
    return objrdma_fault_call(fault, "rdma_init_qp_attr", errno);
}

static void *run_dialler(void *arg)
{
    dialler_t *dialler = arg;

    dialler->error = rdma_connect(dialler->id, &dialler->params) == 0 ? 0 : errno;
    return NULL;
}

static int start_dialler(objrdma_link_t *link)
{
    dialler_t *dialler = calloc(1, sizeof(*dialler));
    sigset_t all;
    sigset_t previous;

    if (dialler == NULL) {
        return ENOMEM;
    }
    dialler->id = link->id;
    dialler->params = objrdma_link_params(link, &dialler->wire);

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const int error = pthread_create(&dialler->thread, NULL, run_dialler, dialler);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    if (error != 0) {
        free(dialler);
        return error;
    }
    link->dialler = dialler;
    return 0;
}

/* Cancelling interrupts the kernel's wait for a silent host. Any other call returns sooner. */
static void stop_dialler(objrdma_link_t *link)
{
    struct timespec patience;

    clock_gettime(CLOCK_REALTIME, &patience);
    ++patience.tv_sec;
    if (pthread_timedjoin_np(link->dialler->thread, NULL, &patience) != 0) {
        pthread_cancel(link->dialler->thread);
        pthread_join(link->dialler->thread, NULL);
    }
    free(link->dialler);
    link->dialler = NULL;
}

int objrdma_link_connect(objrdma_link_t *link)
{
    objrdma_hello_t wire;

    if (objrdma_queues_on_iwarp(link->path->queues)) {
        return start_dialler(link);
    }

    struct rdma_conn_param params = objrdma_link_params(link, &wire);
    return rdma_connect(link->id, &params) == 0 ? 0 : errno;
}

int objrdma_link_connect_error(objrdma_link_t *link)
{
    if (link->dialler == NULL) {
        return 0;
    }

    /* Past this state an event has come, so the call is as good as over. */
    if (link->state == OBJRDMA_LINK_WAIT_REPLY ? pthread_tryjoin_np(link->dialler->thread, NULL)
                                               : pthread_join(link->dialler->thread, NULL)) {
        return 0;
    }

    const int error = link->dialler->error;
    free(link->dialler);
    link->dialler = NULL;
    return error;
}

void objrdma_link_disconnect(objrdma_link_t *link)
{
    if (link->state == OBJRDMA_LINK_UP) {
        link->state = link->id != NULL && rdma_disconnect(link->id) == 0
                          ? OBJRDMA_LINK_WAIT_DISCONNECT
                          : OBJRDMA_LINK_ENDED;
    }
}

static bool is_known_to_peer(const objrdma_link_t *link)
{
    return link->state >= OBJRDMA_LINK_WAIT_REPLY && link->state != OBJRDMA_LINK_ENDED;
}

void objrdma_link_destroy(objrdma_cm_t *cm, objrdma_link_t *link)
{
    /* Until it is answered, an iWARP request holds on to its queue pair. */
    const bool id_goes_first = link->state == OBJRDMA_LINK_WAIT_REPLY;

    if (link->dialler != NULL) {
        stop_dialler(link);
    }
    if (!id_goes_first) {
        link->path->ops->close_link(link->path, link);
    }
    if (link->id != NULL) {
        rdma_destroy_id(link->id);
    }
    link->path->ops->close_link(link->path, link);

    /* If our last message is lost, the peer keeps the number until its own timeout. */
    if (link->qpn != NULL) {
        objrdma_qpn_put(cm->queues->device->qpns, link->qpn,
                        is_known_to_peer(link) ? 2 * cm->queues->settings.timeout : 0);
    }
    --link->path->num_links;
    objrdma_delist(&link->discarded_node);
    free(link);
}

void objrdma_link_discard(objrdma_cm_t *cm, objrdma_link_t *link)
{
    link->peer = NULL;
    objrdma_link_disconnect(link);

    if (link->state == OBJRDMA_LINK_WAIT_REPLY && objrdma_queues_on_iwarp(cm->queues)) {
        /* Destroying the id would block until the answer comes, or the device gives up. */
        link->discard_deadline = OBJRDMA_NEVER;
    } else if (link->qpn != NULL && (link->state == OBJRDMA_LINK_WAIT_REPLY ||
                                     link->state == OBJRDMA_LINK_WAIT_DISCONNECT)) {
        /* The answer lets the number go back at once. */
        link->path->ops->close_link(link->path, link);
        link->discard_deadline = objrdma_now() + cm->queues->settings.timeout;
    } else {
        objrdma_link_destroy(cm, link);
        return;
    }
    ucs_list_add_tail(&cm->discarded, &link->discarded_node);
    objrdma_cm_wake_at(cm, link->discard_deadline);
}
