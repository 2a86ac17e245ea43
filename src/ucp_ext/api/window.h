/* Opening memory to the holders of tokens. Include <ucp_objrdma/ucp_objrdma.h>. */
#ifndef UCP_OBJRDMA_WINDOW_H
#define UCP_OBJRDMA_WINDOW_H

#include "token.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * The passive side of transfers. It has its own protection domain, needs no UCP worker and no
 * progress calls, and is safe across threads. Its windows share one trust domain.
 */
typedef struct ucp_objrdma_exporter *ucp_objrdma_exporter_h;

/** A byte range that is open until it is revoked. */
typedef struct ucp_objrdma_window *ucp_objrdma_window_h;

enum ucp_objrdma_exporter_field {
    UCP_OBJRDMA_EXPORTER_FIELD_ADDRESS = 1 << 0,
    UCP_OBJRDMA_EXPORTER_FIELD_DEVICE = 1 << 1,
    UCP_OBJRDMA_EXPORTER_FIELD_PORT = 1 << 2,
    UCP_OBJRDMA_EXPORTER_FIELD_GID_INDEX = 1 << 3,
    UCP_OBJRDMA_EXPORTER_FIELD_DC_KEY = 1 << 4,
    UCP_OBJRDMA_EXPORTER_FIELD_FLAGS = 1 << 5,
    UCP_OBJRDMA_EXPORTER_FIELD_PEER = 1 << 6
};

enum ucp_objrdma_exporter_flag {
    /** Also serve dialects that have no secret: whoever guesses a key reaches its window. */
    UCP_OBJRDMA_EXPORTER_FLAG_FOREIGN = 1 << 0
};

/** With no field set: the first usable port that UCX_NET_DEVICES allows. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_exporter_field bits that are set */
    const char *address; /**< A local IP address, or a list as in UCX_OBJRDMA_SOURCE_ADDRESS */
    const char *device;  /**< Such as "mlx5_0" */
    unsigned port;       /**< Of the device, from 1 */
    unsigned gid_index;  /**< On RoCE, the GID to use; needs `device`, not `address` */
    uint64_t dc_key;     /**< Default: UCP_OBJRDMA_DEFAULT_DC_KEY if foreign, else random */
    uint64_t flags;      /**< ucp_objrdma_exporter_flag bits */
    const char *peer;    /**< An IP address of the tokens' holder: prefer a port that reaches it */
} ucp_objrdma_exporter_params_t;

/** `params` may be NULL. The UCX_OBJRDMA_* settings apply. */
ucs_status_t ucp_objrdma_exporter_open(const ucp_objrdma_exporter_params_t *params,
                                       ucp_objrdma_exporter_h *exporter_p);

/** Revokes and frees the windows that are still open. */
void ucp_objrdma_exporter_close(ucp_objrdma_exporter_h exporter);

enum ucp_objrdma_exporter_attr_field {
    UCP_OBJRDMA_EXPORTER_ATTR_FIELD_DEVICE = 1 << 0,
    UCP_OBJRDMA_EXPORTER_ATTR_FIELD_ADDRESS = 1 << 1,
    UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FABRIC = 1 << 2,
    UCP_OBJRDMA_EXPORTER_ATTR_FIELD_DIALECTS = 1 << 3,
    UCP_OBJRDMA_EXPORTER_ATTR_FIELD_FEATURES = 1 << 4
};

enum ucp_objrdma_feature {
    UCP_OBJRDMA_FEATURE_DC = 1 << 0,
    UCP_OBJRDMA_FEATURE_RESERVED_QPN = 1 << 1,
    UCP_OBJRDMA_FEATURE_DMABUF = 1 << 2
};

/** The strings live as long as the exporter. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_exporter_attr_field bits to fill */
    const char *device;  /**< "<device>:<port>" */
    const char *address; /**< "<IP address>:<rdmacm port>" */
    ucp_objrdma_fabric_t fabric;
    uint64_t dialects; /**< Bit n is set if it makes tokens of ucp_objrdma_dialect_t n */
    uint64_t features; /**< ucp_objrdma_feature bits */
} ucp_objrdma_exporter_attr_t;

ucs_status_t ucp_objrdma_exporter_query(ucp_objrdma_exporter_h exporter,
                                        ucp_objrdma_exporter_attr_t *attr);

enum ucp_objrdma_window_field {
    UCP_OBJRDMA_WINDOW_FIELD_ADDRESS = 1 << 0,
    UCP_OBJRDMA_WINDOW_FIELD_LENGTH = 1 << 1,
    UCP_OBJRDMA_WINDOW_FIELD_ACCESS = 1 << 2,
    UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE = 1 << 3,
    UCP_OBJRDMA_WINDOW_FIELD_DMABUF = 1 << 4 /**< Both `dmabuf_fd` and `dmabuf_offset` */
};

/** With neither an address nor a dma-buf, the window gets zeroed, page-aligned host memory. */
typedef struct {
    uint64_t field_mask;           /**< ucp_objrdma_window_field bits that are set */
    void *address;                 /**< Keep it valid until revoke returns */
    size_t length;                 /**< Required; may be 0 */
    unsigned access;               /**< ucp_objrdma_access bits. Default: read */
    ucs_memory_type_t memory_type; /**< Of `address`: host (default), CUDA or ROCm */
    int dmabuf_fd;                 /**< Not kept: the caller may close it */
    uint64_t dmabuf_offset;
} ucp_objrdma_window_params_t;

/** Pins the range. The CPU never touches memory that it did not allocate. */
ucs_status_t ucp_objrdma_window_open(ucp_objrdma_exporter_h exporter,
                                     const ucp_objrdma_window_params_t *params,
                                     ucp_objrdma_window_h *window_p);

/** The window's first byte; NULL for a dma-buf. */
void *ucp_objrdma_window_address(ucp_objrdma_window_h window);

enum ucp_objrdma_token_field {
    UCP_OBJRDMA_TOKEN_FIELD_DIALECT = 1 << 0,
    UCP_OBJRDMA_TOKEN_FIELD_OFFSET = 1 << 1,
    UCP_OBJRDMA_TOKEN_FIELD_LENGTH = 1 << 2
};

typedef struct {
    uint64_t field_mask;           /**< ucp_objrdma_token_field bits that are set */
    ucp_objrdma_dialect_t dialect; /**< Default: ours */
    uint64_t offset;               /**< Default: 0 */
    uint64_t length;               /**< Default: up to the window's end */
} ucp_objrdma_token_params_t;

/**
 * Writes a token, with no system call. `params` may be NULL. All tokens of a window share its key:
 * the adapter enforces the window's range, and only the holder's library a token's.
 */
ucs_status_t ucp_objrdma_window_token(ucp_objrdma_window_h window,
                                      const ucp_objrdma_token_params_t *params, char *token,
                                      size_t size);

enum ucp_objrdma_revoke_flag {
    /** A holder may still be using a token: after a timeout, a cancel or a failure. */
    UCP_OBJRDMA_REVOKE_FLAG_IN_USE = 1 << 0
};

/**
 * Closes and frees the window, with its memory if the library allocated that. When this returns
 * UCS_OK, no read or write can touch the buffer, even if it is exported again. On any other
 * status the window is still open.
 */
ucs_status_t ucp_objrdma_window_revoke(ucp_objrdma_window_h window, uint64_t flags);

#ifdef __cplusplus
}
#endif

#endif
