/* Types and calls that all of libucp_objrdma shares. Include <ucp_objrdma/ucp_objrdma.h>. */
#ifndef UCP_OBJRDMA_BASE_H
#define UCP_OBJRDMA_BASE_H

#include <stddef.h>
#include <stdint.h>
#include <ucp/api/ucp.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Structures that start with `field_mask` grow only at their end. A call reads or writes only the
 * members whose bits are set, and returns UCS_ERR_UNSUPPORTED for a bit that it does not know.
 */

/** The library's version, such as "0.1.0". */
const char *ucp_objrdma_version(void);

/**
 * Why the calling thread's last failed call failed: one line with the cause and what to check.
 * Valid until that thread's next call into the library. Never NULL.
 */
const char *ucp_objrdma_last_error(void);

/**
 * Loads the transport and prepares a UCP configuration for importing tokens. Call it between
 * ucp_config_read and ucp_init, for a context with UCP_FEATURE_RMA. On UCX 1.16 to 1.18 it turns
 * PROTO_ENABLE off.
 */
ucs_status_t ucp_objrdma_config_prepare(ucp_config_t *config);

/** Returns seconds since any fixed moment. It replaces the monotonic clock, for tests. */
typedef double (*ucp_objrdma_clock_t)(void *arg);

/** How the bytes of a transfer travel. */
typedef enum {
    UCP_OBJRDMA_VIA_UNKNOWN = 0, /**< No connection has been made yet */
    UCP_OBJRDMA_VIA_RC = 1,
    UCP_OBJRDMA_VIA_DC = 2,
    UCP_OBJRDMA_VIA_RDMA = 3, /**< S3: by RDMA. The server does not say on which path */
    UCP_OBJRDMA_VIA_HTTP = 4, /**< S3: in HTTP bodies */
    UCP_OBJRDMA_VIA_MIXED = 5 /**< S3: some bytes each way */
} ucp_objrdma_via_t;

#ifdef __cplusplus
}
#endif

#endif
