/* The private structures that libuct reads from a transport, for the release being built. */
#ifndef OBJRDMA_ABI_LAYOUTS_H
#define OBJRDMA_ABI_LAYOUTS_H

#include "abi/abi.h"
#include "md/md.h"

/* Any slot that we fill with a stub. */
typedef void (*objrdma_abi_slot_t)(void);

#define OBJRDMA_UNSUPPORTED_SLOT OBJRDMA_UNSUPPORTED(objrdma_abi_slot_t)

/* A build between two releases may have appended operations. It finds these, and no stray word. */
typedef objrdma_abi_slot_t objrdma_abi_spare_slots_t[4];

#define OBJRDMA_SPARE_SLOTS                                                                        \
    {                                                                                              \
        OBJRDMA_UNSUPPORTED_SLOT, OBJRDMA_UNSUPPORTED_SLOT, OBJRDMA_UNSUPPORTED_SLOT,              \
            OBJRDMA_UNSUPPORTED_SLOT                                                               \
    }

_Static_assert(sizeof(uct_iface_ops_t) == 50 * sizeof(objrdma_abi_slot_t),
               "uct_iface_ops_t is not the one that this UCX release is known to have");
_Static_assert(sizeof(uct_ep_t) == sizeof(void *) && sizeof(uct_iface_t) == sizeof(uct_iface_ops_t),
               "uct_ep_t or uct_iface_t is not the one that this UCX release is known to have");

typedef struct {
    char name[UCT_COMPONENT_NAME_MAX];
    ucs_status_t (*list_mds)(void *component, uct_md_resource_desc_t **, unsigned *);
    ucs_status_t (*open_md)(void *component, const char *, const uct_md_config_t *, uct_md_h *);
    objrdma_abi_slot_t open_cm;
#if OBJRDMA_UCX_SINCE(19)
    ucs_status_t (*unpack_key)(void *component, const void *, const void *params, uct_rkey_t *,
                               void **);
#else
    ucs_status_t (*unpack_key)(void *component, const void *, uct_rkey_t *, void **);
#endif
    objrdma_abi_slot_t map_key, release_key;
#if OBJRDMA_UCX_SINCE(16)
    ucs_status_t (*compare_keys)(void *component, uct_rkey_t, uct_rkey_t, const void *, int *);
#endif
    ucs_config_global_list_entry_t md_config, cm_config;
    ucs_list_link_t transports, node;
    uint64_t flags;
    objrdma_abi_slot_t init_vfs;
} objrdma_abi_component_t;

#if OBJRDMA_UCX_SINCE(14)

/* libuct clears it before it asks, and owns whatever follows these members. */
typedef struct {
    uint64_t field_mask;
    uint64_t max_alloc;
    size_t max_reg;
    uint64_t flags;
    uint64_t reg_types;
#if OBJRDMA_UCX_SINCE(15)
    uint64_t reg_nonblock_types;
#endif
    uint64_t cache_types;
#if OBJRDMA_UCX_SINCE(18)
    uint64_t gva_types;
#endif
    uint64_t detect_types, alloc_types, access_types, dmabuf_types;
    ucs_linear_func_t reg_cost;
    char component_name[UCT_COMPONENT_NAME_MAX];
    size_t rkey_packed_size;
    ucs_cpu_set_t local_cpus;
#if OBJRDMA_UCX_SINCE(16)
    size_t exported_key_size;
    char global_id[256];
    size_t reg_alignment;
#endif
} objrdma_abi_md_attr_t;

typedef struct {
    uint64_t field_mask;
    uint64_t flags;
    int dmabuf_fd;
    size_t dmabuf_offset;
} objrdma_abi_reg_params_t;

#else

typedef uct_md_attr_t objrdma_abi_md_attr_t;

#endif

typedef struct {
    uint64_t field_mask;
    unsigned flags;
    uct_mem_h memh;
    uct_completion_t *completion;
} objrdma_abi_dereg_params_t;

typedef struct {
    uint64_t field_mask;
    unsigned flags;
} objrdma_abi_pack_params_t;

typedef struct {
    void (*close)(objrdma_md_t *);
    ucs_status_t (*query)(objrdma_md_t *, objrdma_abi_md_attr_t *);
    objrdma_abi_slot_t alloc, free, advise;
#if OBJRDMA_UCX_SINCE(14)
    ucs_status_t (*register_memory)(objrdma_md_t *, void *, size_t,
                                    const objrdma_abi_reg_params_t *, uct_mem_h *);
#else
    ucs_status_t (*register_memory)(objrdma_md_t *, void *, size_t, unsigned flags, uct_mem_h *);
#endif
    ucs_status_t (*deregister)(objrdma_md_t *, const objrdma_abi_dereg_params_t *);
    objrdma_abi_slot_t query_memory;
#if OBJRDMA_UCX_SINCE(16)
    ucs_status_t (*pack_key)(objrdma_md_t *, uct_mem_h, void *address, size_t length,
                             const objrdma_abi_pack_params_t *, void *);
#else
    ucs_status_t (*pack_key)(objrdma_md_t *, uct_mem_h, const objrdma_abi_pack_params_t *, void *);
#endif
#if OBJRDMA_UCX_SINCE(14)
    objrdma_abi_slot_t attach;
#endif
#if !OBJRDMA_UCX_SINCE(16)
    objrdma_abi_slot_t is_sockaddr_accessible;
#endif
    objrdma_abi_slot_t detect_memory_type;
#if OBJRDMA_UCX_SINCE(22)
    objrdma_abi_slot_t pack_element;
#endif
    objrdma_abi_spare_slots_t spare;
} objrdma_abi_md_ops_t;

/* The start of the parameters of both questions about a peer. Only the first takes a reason. */
typedef struct {
    uint64_t field_mask;
    const uct_device_addr_t *device_address;
    const uct_iface_addr_t *iface_address;
    char *reason;
    size_t reason_size;
} objrdma_abi_peer_params_t;

/* The second table of operations, which libuct keeps in the base iface. */
typedef struct {
#if OBJRDMA_UCX_SINCE(20)
    ucs_status_t (*query)(uct_iface_h, void *);
#endif
    ucs_status_t (*estimate_perf)(uct_iface_h, void *);
    objrdma_abi_slot_t vfs_refresh;
#if UCT_VERNO_MINOR == 20
    objrdma_abi_slot_t pack_element;
#endif
    objrdma_abi_slot_t ep_query, ep_invalidate;
#if OBJRDMA_UCX_SINCE(14)
    objrdma_abi_slot_t ep_connect_to_ep;
#endif
#if OBJRDMA_UCX_SINCE(15)
    int (*is_reachable)(uct_iface_h, const objrdma_abi_peer_params_t *);
#endif
#if OBJRDMA_UCX_SINCE(16)
    int (*ep_is_connected)(uct_ep_h, const objrdma_abi_peer_params_t *);
#endif
#if OBJRDMA_UCX_SINCE(20)
    objrdma_abi_slot_t ep_get_device_ep;
#endif
#if OBJRDMA_UCX_SINCE(22)
    objrdma_abi_slot_t ep_put_list;
#endif
    objrdma_abi_spare_slots_t spare;
} objrdma_abi_internal_ops_t;

#endif
