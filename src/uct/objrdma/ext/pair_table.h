/* The extension table's part for RC queue pairs that are paired by hand, with no rdmacm. */
#ifndef OBJRDMA_EXT_PAIR_TABLE_H
#define OBJRDMA_EXT_PAIR_TABLE_H

#include "../base/fault.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define OBJRDMA_PAIR_DEPTH 4 /* writes in flight */

struct objrdma_exporter_params;
struct objrdma_region;

/* A port on which pairs are made. Safe across threads. */
typedef struct objrdma_pair_port objrdma_pair_port_t;

/* A queue pair with its own protection domain and completion queue, for one thread at a time. */
typedef struct objrdma_pair_qp objrdma_pair_qp_t;

typedef struct {
    char device[64];
    uint32_t max_message;
} objrdma_pair_port_info_t;

/* What one side must know of the other. */
typedef struct {
    uint8_t gid[16]; /* a peer's may be zero, for this port's own */
    uint16_t lid;
    uint8_t port;
    uint32_t qp_number;
    uint32_t psn; /* of its first packet */
    uint32_t mtu; /* in bytes; a peer's is 0 if it did not say */
} objrdma_pair_end_t;

static inline bool objrdma_pair_has_gid(const objrdma_pair_end_t *end)
{
    const uint8_t none[sizeof(end->gid)] = {0};

    return end != NULL && memcmp(end->gid, none, sizeof(none)) != 0;
}

typedef struct {
    uint64_t offset; /* in the pair's region */
    uint32_t length;
    uint64_t remote_address;
    uint32_t rkey;
    bool has_immediate;
    uint32_t immediate; /* in host order */
} objrdma_pair_write_t;

typedef enum {
    OBJRDMA_PAIR_WRITTEN,    /* the oldest write has been acknowledged */
    OBJRDMA_PAIR_LANDED,     /* the peer's write with an immediate has arrived */
    OBJRDMA_PAIR_UNANSWERED, /* a write has run out of retries */
    OBJRDMA_PAIR_FAILED      /* any other completion */
} objrdma_pair_event_kind_t;

typedef struct {
    objrdma_pair_event_kind_t kind;
    uint32_t length; /* these two are of a write that has landed */
    uint32_t immediate;
    const char *cause; /* of the last two kinds, else NULL */
} objrdma_pair_event_t;

typedef struct {
    /* UCS_ERR_UNSUPPORTED on iWARP. */
    ucs_status_t (*port_open)(const struct objrdma_exporter_params *params,
                              objrdma_pair_port_t **port_p, objrdma_pair_port_info_t *info,
                              objrdma_fault_t *fault);
    void (*port_close)(objrdma_pair_port_t *port);

    /* `peer` may be NULL if it is not known yet. UCS_ERR_UNREACHABLE if the port cannot reach it.
     */
    ucs_status_t (*create)(objrdma_pair_port_t *port, const objrdma_pair_end_t *peer,
                           objrdma_pair_qp_t **qp_p, objrdma_pair_end_t *own,
                           objrdma_fault_t *fault);
    /* Nothing touches its region afterwards. */
    void (*destroy)(objrdma_pair_qp_t *qp);

    /* A pair has one region at a time. The peer may write it if it is writable, and never read. */
    ucs_status_t (*pin)(objrdma_pair_qp_t *qp, struct objrdma_region *region,
                        objrdma_fault_t *fault);
    ucs_status_t (*unpin)(objrdma_pair_qp_t *qp, objrdma_fault_t *fault);

    /* Also posts the one receive, if the region is writable. A second call starts afresh. */
    ucs_status_t (*connect)(objrdma_pair_qp_t *qp, const objrdma_pair_end_t *peer,
                            objrdma_fault_t *fault);
    ucs_status_t (*write)(objrdma_pair_qp_t *qp, const objrdma_pair_write_t *write,
                          objrdma_fault_t *fault);

    /* After false, the descriptor turns readable when there is an event. */
    bool (*poll)(objrdma_pair_qp_t *qp, objrdma_pair_event_t *event);
    int (*fd)(const objrdma_pair_qp_t *qp);
} objrdma_pair_ops_t;

#endif
