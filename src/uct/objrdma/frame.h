/*
 * The eight bytes in front of every message. The hello's version covers this format.
 * It is one little-endian word, so that most hosts build and read it in a register:
 * byte 0 is the type, byte 1 is zero, bytes 2-3 are a count, bytes 4-7 the receiver's connection
 * id.
 */
#ifndef OBJRDMA_FRAME_H
#define OBJRDMA_FRAME_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <uct/api/uct_def.h>

typedef uint64_t objrdma_frame_t;

/* Types below 32 are active-message ids. The count is returned credits, except in FINAL. */
enum {
    OBJRDMA_FRAME_CREDIT = 0x80,
    OBJRDMA_FRAME_IDLE = 0x81,   /* the sender's last endpoint has gone; it may make new ones */
    OBJRDMA_FRAME_RETIRE = 0x82, /* the answer: the sender will never again use this connection */
    OBJRDMA_FRAME_FINAL = 0x83,  /* the sender disconnects; the count is the sends it received */
    OBJRDMA_FRAME_BUNDLE = 0x84  /* active messages that share one send, and one credit */
};

static inline objrdma_frame_t objrdma_frame(uint8_t type, uint16_t count, uint32_t conn_id)
{
    return htole64((uint64_t)conn_id << 32 | (uint64_t)count << 16 | type);
}

static inline uint8_t objrdma_frame_type(objrdma_frame_t frame)
{
    return (uint8_t)le64toh(frame);
}

static inline uint16_t objrdma_frame_count(objrdma_frame_t frame)
{
    return (uint16_t)(le64toh(frame) >> 16);
}

static inline uint32_t objrdma_frame_conn_id(objrdma_frame_t frame)
{
    return (uint32_t)(le64toh(frame) >> 32);
}

/* In a bundle, each message has a header whose count is its length, and is padded to 8 bytes. */
static inline size_t objrdma_record_size(size_t length)
{
    return (length + 2 * sizeof(objrdma_frame_t) - 1) & ~(sizeof(objrdma_frame_t) - 1);
}

typedef struct {
    uint8_t id;
    size_t offset; /* of its payload */
    size_t length;
    size_t end; /* where the next one starts */
} objrdma_record_t;

/* False unless a whole, valid record is at `start`, which must not be beyond `size`. */
static inline bool objrdma_record_read(const char *bundle, size_t size, size_t start,
                                       objrdma_record_t *record)
{
    objrdma_frame_t header;

    if (size - start < sizeof(header)) {
        return false;
    }
    memcpy(&header, bundle + start, sizeof(header));
    record->id = objrdma_frame_type(header);
    record->offset = start + sizeof(header);
    record->length = objrdma_frame_count(header);
    record->end = start + objrdma_record_size(record->length);
    return record->id < UCT_AM_ID_MAX && record->end <= size;
}

#endif
