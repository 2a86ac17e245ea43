/*
 * What the rest of the transport sees of UCX's private side. UCX installs none of these layouts,
 * so they are described here, as far as a transport needs them.
 */
#ifndef OBJRDMA_ABI_H
#define OBJRDMA_ABI_H

#include <stdbool.h>
#include <ucs/config/parser.h>
#include <ucs/memory/rcache.h>
#include <ucs/sys/stubs.h>
#include <uct/api/uct.h>

#define OBJRDMA_UCX_SINCE(minor) (UCT_VERNO_MINOR >= (minor))

#if OBJRDMA_UCX_SINCE(14)
#define OBJRDMA_ABI_FLUSH_REMOTE UCT_FLUSH_FLAG_REMOTE
#else
#define OBJRDMA_ABI_FLUSH_REMOTE 0
#endif

/* Properties of ours that only newer releases ask about. */
#if OBJRDMA_UCX_SINCE(22)
#define OBJRDMA_ABI_IFACE_FLAGS (UCT_IFACE_FLAG_INTER_NODE | UCT_IFACE_FLAG_PUT_AM_ORDER)
#elif OBJRDMA_UCX_SINCE(18)
#define OBJRDMA_ABI_IFACE_FLAGS UCT_IFACE_FLAG_INTER_NODE
#else
#define OBJRDMA_ABI_IFACE_FLAGS 0
#endif

/*
 * These releases default to protocols that emulate a get by active messages in peer error mode,
 * and abort when one fails outside it. Their older protocols do neither.
 */
#define OBJRDMA_ABI_IMPORTS_NEED_OLD_PROTOCOLS (OBJRDMA_UCX_SINCE(16) && !OBJRDMA_UCX_SINCE(19))

/* Earlier releases know a transport's settings by their bare names alone. */
#define OBJRDMA_ABI_SETTINGS_HAVE_PREFIX OBJRDMA_UCX_SINCE(17)

/* Whether UCP survives cancelling a queued wireup message. */
#define OBJRDMA_ABI_CANCELS_WIREUP OBJRDMA_UCX_SINCE(14)

/* Whether UCP's cache only queues an unmapping. Else it acts at once, racing with look-ups. */
#define OBJRDMA_ABI_DEFERS_UNMAP_EVENTS OBJRDMA_UCX_SINCE(17)

/* Whether UCP invalidates the key of a receive that it cancels. Its old protocols never do. */
#define OBJRDMA_ABI_INVALIDATES_RECEIVES OBJRDMA_UCX_SINCE(16)

/* UCX calls through its tables without a check, and fills unused slots in this way itself. */
#define OBJRDMA_STUB(type, function) ((type)(void (*)(void))(function))
#define OBJRDMA_UNSUPPORTED(type)    OBJRDMA_STUB(type, ucs_empty_function_return_unsupported)

typedef struct {
    const void *ops;
    void *component;
} objrdma_abi_md_t;

typedef struct {
    uct_am_callback_t callback;
    void *arg;
    uint32_t flags;
} objrdma_abi_am_handler_t;

typedef struct {
    uct_iface_t super;
    const void *internal_ops;
    uct_md_h md;
    uct_worker_h worker;
    objrdma_abi_am_handler_t am[UCT_AM_ID_MAX];
    uint64_t rest[16]; /* 88 bytes, more with statistics; checked against libuct at load time */
} objrdma_abi_iface_t;

/* Filled by uct_iface_config_table. */
typedef struct {
    uint64_t opaque[4];
} objrdma_abi_iface_config_t;

/* Exported by libuct in every release, and declared in no installed header. */
extern ucs_config_field_t uct_iface_config_table[];
void uct_base_iface_query(objrdma_abi_iface_t *iface, uct_iface_attr_t *attr);
void uct_base_iface_progress_enable(uct_iface_h iface, unsigned flags);
void uct_base_iface_progress_disable(uct_iface_h iface, unsigned flags);
ucs_status_t uct_iface_handle_ep_err(uct_iface_h iface, uct_ep_h ep, ucs_status_t status);
ucs_status_t uct_iface_param_am_alignment(const uct_iface_params_t *params, size_t buffer_size,
                                          size_t default_offset, size_t payload_offset,
                                          size_t *alignment_p, size_t *offset_p);

ucs_status_t objrdma_abi_iface_init(objrdma_abi_iface_t *iface, const uct_iface_ops_t *ops,
                                    uct_md_h md, uct_worker_h worker,
                                    const uct_iface_params_t *params,
                                    const uct_iface_config_t *config);
void objrdma_abi_iface_cleanup(objrdma_abi_iface_t *iface);

/* Both fill a structure from the environment. Release it with ucs_config_parser_release_opts. */
ucs_status_t objrdma_abi_read_md_config(void *config);
ucs_status_t objrdma_abi_read_iface_config(void *config);

/* Leaves `*cache_p` alone, and succeeds, where UCP has a registration cache of its own. */
ucs_status_t objrdma_abi_cache_create(const ucs_rcache_ops_t *ops, void *context,
                                      size_t region_size, bool has_gpu_memory,
                                      ucs_rcache_t **cache_p);
ucs_status_t objrdma_abi_cache_get(ucs_rcache_t *cache, void *address, size_t length, void *arg,
                                   ucs_rcache_region_t **region_p);

/*
 * UCP 1.13 aborts when it cancels a queued wireup reply, as after any peer that died before its
 * first answer. If `purge` is its way to cancel, this returns the function of such requests.
 */
uct_pending_callback_t objrdma_abi_uncancellable(uct_pending_purge_callback_t purge);

#endif
