#include "md/qpn.h"

#include "base/clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#ifdef HAVE_MLX5_RESERVED_QPN
#include <infiniband/mlx5dv.h>
#endif

struct objrdma_qpn_source {
    struct ibv_context *context;
    pthread_mutex_t lock;
    ucs_list_link_t held;
    struct ibv_pd *dummy_pd; /* made with the first dummy */
    struct ibv_cq *dummy_cq;
};

/* Both return an errno value. libmlx5 keeps the blocks, per context. */
#ifdef HAVE_MLX5_RESERVED_QPN
#define reserve   mlx5dv_reserved_qpn_alloc
#define unreserve mlx5dv_reserved_qpn_dealloc
#else
#define reserve(context, number)   EOPNOTSUPP
#define unreserve(context, number) EOPNOTSUPP
#endif

objrdma_qpn_source_t *objrdma_qpn_source_create(struct ibv_context *context)
{
    objrdma_qpn_source_t *source = malloc(sizeof(*source));

    if (source != NULL) {
        *source = (objrdma_qpn_source_t){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
        ucs_list_head_init(&source->held);
    }
    return source;
}

static void release(const objrdma_qpn_source_t *source, objrdma_qpn_t *qpn)
{
    const int error =
        qpn->dummy != NULL ? ibv_destroy_qp(qpn->dummy) : unreserve(source->context, qpn->number);

    if (error != 0) {
        ucs_diag("objrdma: %s: cannot free queue pair number 0x%x: %s",
                 ibv_get_device_name(source->context->device), qpn->number, strerror(error));
    }
    free(qpn);
}

static void release_held_until(objrdma_qpn_source_t *source, double time)
{
    while (!objrdma_list_is_empty(&source->held) &&
           ucs_list_head(&source->held, objrdma_qpn_t, node)->free_at <= time) {
        release(source, objrdma_list_pop(&source->held, objrdma_qpn_t, node));
    }
}

void objrdma_qpn_source_destroy(objrdma_qpn_source_t *source)
{
    release_held_until(source, OBJRDMA_NEVER);
    if (source->dummy_cq != NULL) {
        ibv_destroy_cq(source->dummy_cq);
    }
    if (source->dummy_pd != NULL) {
        ibv_dealloc_pd(source->dummy_pd);
    }
    free(source);
}

/* The smallest queue pair there is, left in RESET. */
static ucs_status_t make_dummy(objrdma_qpn_source_t *source, objrdma_qpn_t *qpn,
                               objrdma_fault_t *fault)
{
    if (source->dummy_pd == NULL) {
        source->dummy_pd = ibv_alloc_pd(source->context);
        if (source->dummy_pd == NULL) {
            return objrdma_fault_call(fault, "ibv_alloc_pd", errno);
        }
    }
    if (source->dummy_cq == NULL) {
        source->dummy_cq = ibv_create_cq(source->context, 1, NULL, NULL, 0);
        if (source->dummy_cq == NULL) {
            return objrdma_fault_call(fault, "ibv_create_cq", errno);
        }
    }

    struct ibv_qp_init_attr attr = {
        .send_cq = source->dummy_cq,
        .recv_cq = source->dummy_cq,
        .cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
        .qp_type = IBV_QPT_UD,
    };
    qpn->dummy = ibv_create_qp(source->dummy_pd, &attr);
    if (qpn->dummy == NULL) {
        return objrdma_fault_call(fault, "ibv_create_qp", errno);
    }
    qpn->number = qpn->dummy->qp_num;
    return UCS_OK;
}

static ucs_status_t obtain(objrdma_qpn_source_t *source, ucs_ternary_auto_value_t reserved,
                           objrdma_qpn_t *qpn, objrdma_fault_t *fault)
{
    /* Any call may be the one that needs a new block, so the fall-back is decided each time. */
    const int error = reserved == UCS_NO ? EOPNOTSUPP : reserve(source->context, &qpn->number);

    if (error == 0) {
        return UCS_OK;
    }
    if (reserved != UCS_YES) {
        return make_dummy(source, qpn, fault);
    }
    if (error == EOPNOTSUPP) {
        return objrdma_fault(fault, UCS_ERR_UNSUPPORTED,
                             "the device has no reserved QPNs; check its firmware, or change "
                             "UCX_OBJRDMA_RESERVED_QPN from yes to try");
    }
    return objrdma_fault(
        fault, UCS_ERR_EXCEEDS_LIMIT,
        "no reserved QPN is left (%s); check what else uses the adapter, or change "
        "UCX_OBJRDMA_RESERVED_QPN from yes to try",
        strerror(error));
}

ucs_status_t objrdma_qpn_get(objrdma_qpn_source_t *source, ucs_ternary_auto_value_t reserved,
                             objrdma_qpn_t **qpn_p, objrdma_fault_t *fault)
{
    objrdma_qpn_t *qpn = calloc(1, sizeof(*qpn));
    if (qpn == NULL) {
        return objrdma_fault_no_memory(fault);
    }

    pthread_mutex_lock(&source->lock);
    release_held_until(source, objrdma_now());
    const ucs_status_t status = obtain(source, reserved, qpn, fault);
    pthread_mutex_unlock(&source->lock);

    if (status != UCS_OK) {
        free(qpn);
        return status;
    }
    *qpn_p = qpn;
    return UCS_OK;
}

void objrdma_qpn_put(objrdma_qpn_source_t *source, objrdma_qpn_t *qpn, double hold)
{
    const double now = objrdma_now();

    pthread_mutex_lock(&source->lock);
    release_held_until(source, now);
    if (hold > 0) {
        qpn->free_at = now + hold;
        ucs_list_add_tail(&source->held, &qpn->node);
    } else {
        release(source, qpn);
    }
    pthread_mutex_unlock(&source->lock);
}
