/*
 * All that libucp_objrdma needs of the transport beyond UCT. It holds no UCX structure, so one
 * library serves every back end. It is private: the two come from the same source release.
 */
#ifndef OBJRDMA_EXT_TABLE_H
#define OBJRDMA_EXT_TABLE_H

#include "../base/fault.h"
#include "pair_table.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define OBJRDMA_EXT_VERSION 3

/* Where windows are: at an exporter, or behind a bare DC target, which has no listener. */
typedef struct {
    bool is_bare;
    uint8_t fabric;   /* objrdma_fabric_t; of an exporter */
    uint8_t host[16]; /* an IPv6 or IPv4-mapped address; of a bare target, its GID */
    uint16_t port;
    uint64_t secret;
    bool has_gid;
    uint16_t lid;
    uint32_t dc_target;
    uint64_t dc_key;
} objrdma_target_t;

/* One endpoint to a target, shared by the library and the transport on the worker's thread. */
typedef struct {
    objrdma_target_t target;
    unsigned num_owners;
    const void *iface; /* the one that has said it reaches the target */
    void *ep;
    bool is_connected;
    bool is_dc;
    objrdma_fault_t fault; /* why no endpoint could be made, or why its connection ended */
} objrdma_import_t;

static inline void objrdma_import_release(objrdma_import_t *import)
{
    if (--import->num_owners == 0) {
        free(import);
    }
}

/* What the calling thread's UCP call is for. UCP passes nothing of the kind down to a transport. */
typedef struct {
    bool makes_template; /* one port is listed, and its iface has an import's address */
    bool has_listed_port;
    objrdma_import_t *import; /* what an import's address stands for */
    const uint32_t *rkey;     /* replaces the next key that is unpacked, and is then set to NULL */
} objrdma_intent_t;

typedef struct objrdma_exporter objrdma_exporter_t;

/* NULL and 0 leave a choice open. */
typedef struct objrdma_exporter_params {
    const char *address;
    const char *device;
    unsigned port;
    bool has_gid_index;
    unsigned gid_index;
    const char *peer;
    bool has_dc_key;
    uint64_t dc_key;
} objrdma_exporter_params_t;

typedef struct {
    objrdma_target_t listener;
    objrdma_target_t bare; /* valid with `has_dc` */
    char device[64];
    char address[64];
    bool has_dc;
    bool has_reserved_qpns;
    bool has_dmabuf;
} objrdma_exporter_info_t;

typedef struct objrdma_region {
    void *address;
    size_t length; /* not 0 */
    int dmabuf_fd; /* or -1 */
    uint64_t dmabuf_offset;
    bool is_readable;
    bool is_writable;

    void *handle; /* these three are results */
    uint64_t base;
    uint32_t rkey;
} objrdma_region_t;

typedef struct {
    unsigned version;

    /* What the library must know of the UCX release. */
    bool imports_need_old_protocols; /* PROTO_ENABLE must be off */
    bool settings_have_prefix;       /* ucp_config_modify takes TCP_CONN_NB, not CONN_NB */

    objrdma_intent_t *(*intent)(void);

    /* Fails the import's connection, as if the peer had. Its endpoint hears of it from progress. */
    void (*import_abort)(objrdma_import_t *import);

    ucs_status_t (*exporter_open)(const objrdma_exporter_params_t *params,
                                  objrdma_exporter_t **exporter_p, objrdma_exporter_info_t *info,
                                  objrdma_fault_t *fault);
    void (*exporter_close)(objrdma_exporter_t *exporter);
    ucs_status_t (*region_open)(objrdma_exporter_t *exporter, objrdma_region_t *region,
                                objrdma_fault_t *fault);
    ucs_status_t (*region_close)(objrdma_exporter_t *exporter, const objrdma_region_t *region,
                                 bool is_in_use, objrdma_fault_t *fault);

    const objrdma_pair_ops_t *pair;
} objrdma_ext_t;

/* In the loader. Loads the transport; returns NULL, and why, if it cannot. */
const objrdma_ext_t *uct_objrdma_extension(const char **reason_p);

#endif
