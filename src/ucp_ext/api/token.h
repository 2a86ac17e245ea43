/* A window as one line of text. Include <ucp_objrdma/ucp_objrdma.h>. */
#ifndef UCP_OBJRDMA_TOKEN_H
#define UCP_OBJRDMA_TOKEN_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Room for a token of any dialect, with its NUL. */
#define UCP_OBJRDMA_TOKEN_MAX 256

/** The DC key that cuObject uses unless it is told otherwise. */
#define UCP_OBJRDMA_DEFAULT_DC_KEY 0xffeeddccu

typedef enum {
    UCP_OBJRDMA_DIALECT_OBJRDMA = 0,     /**< Ours: any adapter, RC or DC, with a secret */
    UCP_OBJRDMA_DIALECT_CUOBJECT = 1,    /**< DC only, with no handshake */
    UCP_OBJRDMA_DIALECT_HIPOBJECT = 2,   /**< hipObject's v1 and v2; decoded, but not imported */
    UCP_OBJRDMA_DIALECT_HIPOBJECT_V3 = 3 /**< Decoded, but not imported */
} ucp_objrdma_dialect_t;

typedef enum {
    UCP_OBJRDMA_FABRIC_INFINIBAND = 0,
    UCP_OBJRDMA_FABRIC_ROCE = 1,
    UCP_OBJRDMA_FABRIC_IWARP = 2
} ucp_objrdma_fabric_t;

/** What a token's holder may do with the window. */
enum ucp_objrdma_access {
    UCP_OBJRDMA_ACCESS_READ = 1 << 0,
    UCP_OBJRDMA_ACCESS_WRITE = 1 << 1
};

enum ucp_objrdma_token_attr_field {
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_DIALECT = 1 << 0,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_ADDRESS = 1 << 1,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_LENGTH = 1 << 2,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_RKEY = 1 << 3,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_ACCESS = 1 << 4,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_FABRIC = 1 << 5,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_HOST = 1 << 6,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_PORT = 1 << 7,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_SECRET = 1 << 8,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_QP_NUMBER = 1 << 9,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_LID = 1 << 10,
    UCP_OBJRDMA_TOKEN_ATTR_FIELD_HAS_GID = 1 << 11
};

/** A member that the token's dialect lacks reads as 0, except where it says otherwise. */
typedef struct {
    uint64_t field_mask; /**< ucp_objrdma_token_attr_field bits to fill */
    ucp_objrdma_dialect_t dialect;
    uint64_t address; /**< Of the first byte, as the exporter's adapter knows it */
    uint64_t length;
    uint32_t rkey;
    unsigned access;             /**< ucp_objrdma_access bits; both if the dialect does not say */
    ucp_objrdma_fabric_t fabric; /**< Our dialect only */
    uint8_t host[16];            /**< A GID or an IPv6 address; IPv4 is mapped into it */
    uint16_t port;               /**< The rdmacm port, or the adapter's in hipObject's v1 and v2 */
    uint64_t secret;
    uint32_t qp_number; /**< The DC target or RC queue pair */
    uint16_t lid;
    int has_gid; /**< cuObject: route by `host`, not by `lid` */
} ucp_objrdma_token_attr_t;

/**
 * Decodes a token of any dialect. It takes either letter case, surrounding white space and a
 * leading header name.
 * @return UCS_ERR_INVALID_PARAM for a bad token, with the wrong field in ucp_objrdma_last_error;
 *         UCS_ERR_UNSUPPORTED for a dialect or version that this library does not know.
 */
ucs_status_t ucp_objrdma_token_parse(const char *token, ucp_objrdma_token_attr_t *attr);

/** "objrdma", "cuobject", "hipobject-v2" or "hipobject-v3". */
const char *ucp_objrdma_dialect_name(ucp_objrdma_dialect_t dialect);

#ifdef __cplusplus
}
#endif

#endif
