/* The private data of an rdmacm request, reply or rejection. */
#ifndef OBJRDMA_HELLO_H
#define OBJRDMA_HELLO_H

#include <stddef.h>
#include <stdint.h>

#define OBJRDMA_HELLO_MAGIC    0x6f52 /* "oR" */
#define OBJRDMA_HELLO_VERSION  1
#define OBJRDMA_HELLO_MAX_SIZE 56 /* what a request carries on InfiniBand and RoCE */
#define OBJRDMA_SEGMENT_UNIT   64

typedef enum {
    OBJRDMA_HELLO_OK = 0,
    OBJRDMA_HELLO_MALFORMED = 1,
    OBJRDMA_HELLO_OTHER_VERSION = 2,
    OBJRDMA_HELLO_OTHER_INSTANCE = 3,
    OBJRDMA_HELLO_OTHER_SEGMENT = 4,
    OBJRDMA_HELLO_NO_RESOURCES = 5,
    OBJRDMA_HELLO_CROSSED = 6, /* both sides dialled, and the other request stands */
    OBJRDMA_HELLO_USE_RC = 7,
    OBJRDMA_HELLO_USE_DC = 8,
    OBJRDMA_HELLO_OTHER_SECRET = 9 /* the answer to an import, in place of OTHER_INSTANCE */
} objrdma_hello_status_t;

enum {
    OBJRDMA_HELLO_FLAG_DC = 1 << 0,     /* this connection takes the DC path */
    OBJRDMA_HELLO_FLAG_CAN_DC = 1 << 1, /* the dialler would redial with DC if asked */
    OBJRDMA_HELLO_FLAG_IMPORT = 1 << 2 /* to an exporter: no frames, and no access to the dialler */
};

/* Big-endian on the wire. The first four members keep their meaning in every version. */
typedef struct {
    uint16_t magic;
    uint8_t version;
    uint8_t length;
    uint8_t status;
    uint8_t flags;
    uint16_t credits;         /* active messages that the receiver of this hello may send */
    uint64_t target_instance; /* of the iface that this hello is meant for */
    uint64_t source_instance;
    uint32_t conn_id;       /* to be put in every frame to the sender */
    uint16_t segment_units; /* the largest message, in OBJRDMA_SEGMENT_UNIT */
    uint8_t mtu;            /* of the sender's port: enum ibv_mtu */
    uint8_t reserved;
    uint32_t dc_target;
    uint32_t landing_key; /* with landing_address: a byte that a remote flush may read */
    uint64_t dc_key;
    uint64_t landing_address;
} objrdma_hello_t;

/* Fills in the magic, version and length, and returns the bytes to send. */
objrdma_hello_t objrdma_hello_pack(const objrdma_hello_t *hello);

/*
 * Returns OK, MALFORMED or OTHER_VERSION; the sender's own verdict is in `hello->status`.
 * `size` may include the padding that InfiniBand and RoCE add.
 */
objrdma_hello_status_t objrdma_hello_unpack(const void *bytes, size_t size, objrdma_hello_t *hello);

#endif
