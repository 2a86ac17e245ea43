/* The verbs objects and limits that all connections of an iface share, and that both threads use.
 */
#ifndef OBJRDMA_QUEUES_H
#define OBJRDMA_QUEUES_H

#include "md/device.h"
#include "queue/request.h"
#include "queue/rxq.h"
#include "settings.h"

enum {
    OBJRDMA_MAX_READS = 16, /* in flight on one queue */

    /*
     * A ring's buffers beyond the credits, for frames that need none: the dialler's first, empty
     * message, up to three CREDIT frames, and one each of IDLE, RETIRE and FINAL.
     */
    OBJRDMA_RING_RESERVE = 8,

    /* The send queue's slots beyond its length: the dialler's first message, and a last marker. */
    OBJRDMA_TXQ_RESERVE = 2,

    OBJRDMA_RETRY_COUNT = 6,     /* 7 means for ever on Soft-RoCE */
    OBJRDMA_RNR_RETRY_COUNT = 7, /* for ever: a slow receiver is not a failed one */
    OBJRDMA_RNR_TIMER = 12       /* 0.64 ms */
};

/* What a kind of queue pair really offers, found by making one. */
typedef struct {
    unsigned max_inline;
    unsigned max_sge;
    uint64_t extended_ops; /* IBV_QP_EX_WITH_* bits; 0 without the ibv_wr_* calls */
    bool has_atomics;
} objrdma_qp_caps_t;

typedef struct {
    objrdma_device_t *device;
    const objrdma_port_t *port;
    struct ibv_pd *pd;
    objrdma_settings_t settings;
    bool is_passive; /* an exporter's: nothing is ever sent or received */
    uint64_t dc_key;
    objrdma_rx_layout_t rx_layout;

    struct ibv_comp_channel *channel;
    struct ibv_cq *cq;       /* sends and receives alike, so that progress is one poll */
    objrdma_rxq_t *shared;   /* NULL where each connection has a ring */
    atomic_int ring_cq_room; /* the entries of `cq` that no ring has claimed */
    unsigned tx_cq_len;      /* the entries of `cq` that are set aside for sends */
    unsigned tx_queue_len;
    unsigned first_window; /* the credits that a new peer gets */
    unsigned max_window;
    uint8_t ack_timeout;
    atomic_uint last_id;

    struct ibv_mr *landing; /* where markers read from and into */
} objrdma_queues_t;

/* Call with the members up to `rx_layout` set. */
ucs_status_t objrdma_queues_open(objrdma_queues_t *queues, objrdma_device_user_t *user,
                                 objrdma_fault_t *fault);
void objrdma_queues_close(objrdma_queues_t *queues);

/* Names a connection or a queue. Never 0, and not repeated within a billion. */
uint32_t objrdma_queues_new_id(objrdma_queues_t *queues);

/* Has the device tell us when the shared queue runs low, even while the worker makes no progress.
 */
void objrdma_queues_arm_shared(const objrdma_queues_t *queues);
void objrdma_queues_deepen_shared(const objrdma_queues_t *queues);

/* Claims and returns completion entries for rings. A claim must leave `margin` for others. */
bool objrdma_queues_claim_ring_room(objrdma_queues_t *queues, unsigned count, unsigned margin);
void objrdma_queues_return_ring_room(objrdma_queues_t *queues, unsigned count);

/* Makes a queue pair with the given capacities, or sets errno. */
typedef struct ibv_qp *(*objrdma_qp_maker_t)(const objrdma_queues_t *queues,
                                             const objrdma_qp_caps_t *caps);

/* Lowers the inline size and the entry count in `caps` until `make` succeeds. */
struct ibv_qp *objrdma_queues_probe(const objrdma_queues_t *queues, objrdma_qp_maker_t make,
                                    objrdma_qp_caps_t *caps);

/* The most that is worth asking of a new queue pair. */
objrdma_qp_caps_t objrdma_queues_wanted_caps(const objrdma_queues_t *queues, bool with_atomics);

/* For a queue pair that sends; the caller adds its type and its receive side. */
struct ibv_qp_init_attr_ex objrdma_queues_sender_attr(const objrdma_queues_t *queues,
                                                      const objrdma_qp_caps_t *caps);

static inline bool objrdma_queues_on_iwarp(const objrdma_queues_t *queues)
{
    return queues->port->fabric == OBJRDMA_FABRIC_IWARP;
}

#endif
