/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The file that the processes of a fabric share. Raise SN_LAYOUT_VERSION with any change here.
 *
 * Locks are taken in this order: the process lock, the fabric's, a queue pair's, the atomics lock,
 * and then one of a receive queue, a region or a CQ. All but the first are robust.
 */
#ifndef SOFTNIC_LAYOUT_H
#define SOFTNIC_LAYOUT_H

#include "profile.h"

#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <pthread.h>
#include <rdma/rdma_cma.h>
#include <stdatomic.h>

#define SN_LAYOUT_VERSION 3

enum {
    SN_MAX_PROCESSES = 1024,
    SN_MAX_OBJECTS = 1 << 16, /* queue pairs, CQs, receive queues, CM ids and CM channels: each */
    SN_MAX_REGIONS = 1 << 20,
    SN_MAX_CM_EVENTS = 1 << 18,
    SN_MAX_GIDS = 128,
    SN_MAX_PRIVATE_DATA = 255,
    SN_CM_BUCKETS = 4096,
    SN_RING_CLASSES = 33,
};

typedef enum {
    SN_TABLE_PROCESSES,
    SN_TABLE_QPS,
    SN_TABLE_RECV_QUEUES,
    SN_TABLE_CQS,
    SN_TABLE_REGIONS,
    SN_TABLE_CM_IDS,
    SN_TABLE_CM_CHANNELS,
    SN_TABLE_CM_EVENTS,
    SN_TABLES
} sn_table_t;

/* Starts every table entry. Index 0 is never used, so it can mean "none". */
typedef struct {
    pthread_mutex_t lock;
    _Atomic uint32_t owner; /* a process's index; 0 while the entry is free */
    uint32_t index;
    uint32_t generation;
    uint32_t next_free;
    void *local; /* the owner's object; no other process may follow it */
} sn_entry_t;

/* Names an entry that may have been freed since. */
typedef struct {
    uint32_t index;
    uint32_t generation;
} sn_ref_t;

/* Names an event descriptor. */
typedef struct {
    uint32_t owner;
    uint32_t serial; /* 0 for none */
} sn_fifo_name_t;

/* What a FIFO carries: an event and the object that it is about. */
typedef struct {
    uint32_t index; /* 0 for an event of the port or the device */
    uint16_t generation;
    uint8_t table;
    uint8_t type;
} sn_notice_t;

/* A completion event that is yet to be posted. */
typedef struct {
    sn_fifo_name_t channel;
    sn_notice_t notice;
} sn_wakeup_t;

/* A piece of the arena that follows the tables. */
typedef struct {
    uint64_t offset;
    uint64_t size; /* 0 for none */
} sn_ring_t;

typedef enum {
    SN_LINK_ROCE,
    SN_LINK_INFINIBAND,
    SN_LINK_IWARP
} sn_link_type_t;

typedef struct {
    union ibv_gid gid;
    enum ibv_gid_type type;
    uint32_t ifindex;
    _Atomic bool live;
} sn_gid_t;

typedef struct {
    _Atomic bool partitioned;
    _Atomic bool down;
    _Atomic enum ibv_mtu mtu;
    sn_gid_t gids[SN_MAX_GIDS];
} sn_port_t;

/* The process's service thread holds entry.lock for life, so the kernel marks a death in it. */
typedef struct {
    sn_entry_t entry;
    pid_t pid;
    _Atomic sn_link_type_t link;
    _Atomic bool host_dead;
    _Atomic bool must_suspend;
    sn_wakeup_t owed_wakeup; /* a survivor posts it if the process dies first */
    sn_port_t ports[SN_DEVICES];
} sn_process_t;

/* An address vector whose GID index has been looked up. */
typedef struct {
    union ibv_gid sgid;
    union ibv_gid dgid;
    enum ibv_gid_type gid_type;
    struct ibv_ah_attr attr;
} sn_path_t;

typedef struct {
    uint64_t wr_id;
    uint32_t num_sge;
    struct ibv_sge sges[SN_MAX_SGE]; /* a ring stores only as many as its queue allows */
} sn_receive_t;

/* The owner moves the tail with no lock; initiators move the head under entry.lock. */
typedef struct {
    sn_entry_t entry;
    uint32_t pd;
    uint32_t depth;
    uint32_t stride;
    _Atomic uint32_t limit;
    sn_fifo_name_t async;
    sn_ring_t ring;
    _Atomic uint64_t head;
    _Atomic uint64_t tail;
} sn_shared_rq_t;

typedef enum {
    SN_QP_RC,
    SN_QP_UD,
    SN_QP_DCI,
    SN_QP_DCT
} sn_qp_kind_t;

/* What an initiator must know of its target. It holds entry.lock while it serves a request. */
typedef struct {
    sn_entry_t entry;
    uint32_t qpn; /* 0 once the queue pair is destroyed */
    sn_qp_kind_t kind;
    _Atomic enum ibv_qp_state state;
    uint32_t device;
    uint32_t pd;
    uint32_t recv_cq;
    uint32_t recv_queue;
    bool has_srq;
    sn_fifo_name_t async;
    uint64_t key; /* DC key or Q_Key */
    sn_path_t path;
    enum ibv_mtu mtu;
    _Atomic uint32_t dest_qpn;
    uint32_t expected_psn;
    uint32_t access;
    uint8_t responder_resources;
    uint8_t min_rnr_timer;
    _Atomic bool awaits_first_request; /* iWARP's passive side */
    bool reported_established;
    bool flushed;
    bool holds_receive; /* a send has begun to fill "receive" */
    sn_receive_t receive;
} sn_shared_qp_t;

typedef struct {
    struct ibv_wc wc;
    uint64_t ticket;  /* orders the send and the receive completions of one CQ */
    uint32_t qp;      /* 0 once the queue pair is reset or destroyed */
    uint32_t retires; /* send completions: the count of posted requests that are now over */
} sn_cqe_t;

typedef enum {
    SN_ARMED_NOT,
    SN_ARMED_SOLICITED,
    SN_ARMED_ANY
} sn_arming_t;

/* Only receive completions are in the ring, so that the owner's own work takes no shared lock. */
typedef struct {
    sn_entry_t entry;
    _Atomic uint32_t depth;
    _Atomic sn_arming_t armed;
    _Atomic bool overrun;
    sn_fifo_name_t channel;
    sn_fifo_name_t async;
    sn_ring_t ring;
    _Atomic uint64_t tickets;
    _Atomic uint64_t used; /* unpolled completions of both kinds */
    _Atomic uint64_t head;
    _Atomic uint64_t tail;
} sn_shared_cq_t;

/* An initiator holds entry.lock while it copies. */
typedef struct {
    sn_entry_t entry;
    _Atomic bool live;
    uint32_t key;
    uint32_t pd;
    uint32_t access;
    uint64_t iova;
    uint64_t length;
    uint64_t address;
} sn_shared_mr_t;

/* Everything from here on is guarded by the fabric's lock. */

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} sn_sockaddr_t;

/* What one side tells the other in a request, a reply or a reject. */
typedef struct {
    uint32_t qpn;
    uint32_t psn;
    enum ibv_mtu mtu;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t flow_control;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t srq;
    uint8_t ack_timeout;
    uint8_t tos;
    uint8_t device;
    uint8_t private_length;
    uint8_t private_data[SN_MAX_PRIVATE_DATA];
} sn_cm_offer_t;

typedef enum {
    SN_CM_IDLE,
    SN_CM_BOUND,
    SN_CM_LISTENING,
    SN_CM_RESOLVING_ADDR,
    SN_CM_ADDR_RESOLVED,
    SN_CM_RESOLVING_ROUTE,
    SN_CM_ROUTE_RESOLVED,
    SN_CM_REQUEST_SENT,
    SN_CM_REQUEST_RECEIVED,
    SN_CM_REPLY_SENT,
    SN_CM_REPLY_RECEIVED,
    SN_CM_ESTABLISHED,
    SN_CM_DISCONNECT_SENT,
    SN_CM_DISCONNECT_RECEIVED,
    SN_CM_TIMEWAIT,
    SN_CM_CLOSED
} sn_cm_state_t;

/* Hash chains of CM ids. */
typedef enum {
    SN_CHAIN_PORT,
    SN_CHAIN_REMOTE_QPN,
    SN_CHAINS
} sn_chain_t;

typedef struct {
    sn_entry_t entry;
    sn_cm_state_t state;
    sn_link_type_t link;
    uint32_t channel;
    int device; /* negative for none */
    sn_sockaddr_t source;
    sn_sockaddr_t destination;
    bool reuse_address;
    bool one_family;
    bool passive;
    bool muted; /* reports no event: a request that is not accepted yet, or a removed device */
    uint32_t listener; /* of a request that the program has not seen yet */
    uint32_t backlog;  /* how many more requests a listener takes */
    sn_ref_t peer;
    uint32_t peer_process;
    bool peer_vanished; /* its host died, so nothing answers for it */
    uint32_t qpn;       /* iWARP: our queue pair */
    sn_cm_offer_t remote;
    uint32_t next[SN_CHAINS];
} sn_shared_id_t;

typedef struct {
    sn_entry_t entry;
    sn_fifo_name_t fifo; /* readable while there are events */
    uint32_t first;
    uint32_t last;
} sn_shared_channel_t;

typedef struct {
    sn_entry_t entry;
    uint32_t next;
    uint32_t id;
    enum rdma_cm_event_type type;
    int status;
    sn_cm_offer_t offer;
} sn_shared_event_t;

typedef struct {
    _Atomic uint64_t magic;
    pthread_mutex_t lock;
    pthread_mutex_t atomics_lock[SN_DEVICES];
    _Atomic uint32_t serial;
    _Atomic uint32_t reserved_blocks;
    uint32_t next_port;
    uint32_t unsignalled_channel; /* likewise for a CM event */
    struct {
        _Atomic uint32_t highest; /* no entry beyond it has been touched */
        uint32_t first_free;
    } tables[SN_TABLES];
    uint64_t arena_used;
    uint64_t free_rings[SN_RING_CLASSES];
    uint32_t chains[SN_CHAINS][SN_CM_BUCKETS];

    sn_process_t processes[SN_MAX_PROCESSES];
    sn_shared_qp_t qps[SN_MAX_OBJECTS];
    sn_shared_rq_t recv_queues[SN_MAX_OBJECTS];
    sn_shared_cq_t cqs[SN_MAX_OBJECTS];
    sn_shared_mr_t regions[SN_MAX_REGIONS];
    sn_shared_id_t cm_ids[SN_MAX_OBJECTS];
    sn_shared_channel_t cm_channels[SN_MAX_OBJECTS];
    sn_shared_event_t cm_events[SN_MAX_CM_EVENTS];
} sn_fabric_t;

#endif
