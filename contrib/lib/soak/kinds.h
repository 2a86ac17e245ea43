/* The kinds of operation, and the verbs that must carry each. */
#ifndef SOAK_KINDS_H
#define SOAK_KINDS_H

#include <stddef.h>

#define KIB ((size_t)1024)

#define RENDEZVOUS_THRESHOLD (64 * KIB)
#define LARGEST_MESSAGE      (512 * KIB)
#define LARGEST_RMA          (128 * KIB)
#define LARGEST_OBJECT       (3072 * KIB) /* several of the server's chunks */
#define LARGEST_RDMO         (64 * KIB)

typedef enum {
    TAG_SHORT,
    TAG_EAGER,
    TAG_FRAGMENTS,
    TAG_RENDEZVOUS,
    TAG_SYNC,
    AM_SHORT,
    AM_EAGER,
    AM_FRAGMENTS,
    AM_RENDEZVOUS,
    RMA_PUT,
    RMA_GET,
    OBJECT_PUT,
    OBJECT_GET,
    RDMO_APPEND,
    RDMO_SCATTER,
    RDMO_LARGE,
    RDMO_REMOTE_APPEND, /* the worker is not in the process that owns the memory */
    RDMO_REMOTE_SCATTER,
    RDMO_REMOTE_LARGE,
    KINDS
} kind_t;

#define ALL_KINDS ((1u << KINDS) - 1)

enum {
    BY_SEND = 1 << 0,
    BY_WRITE = 1 << 1,
    BY_READ = 1 << 2
};

typedef struct {
    const char *name;
    size_t least, most; /* bytes */
    unsigned carriers;
} kind_info_t;

extern const kind_info_t kinds[KINDS];

#endif
