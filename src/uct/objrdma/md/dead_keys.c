#include "md/dead_keys.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    CAPACITY = 64
};

struct objrdma_dead_keys {
    pthread_mutex_t lock;
    unsigned next;
    struct {
        uintptr_t start, end;
        uint32_t rkey;
    } keys[CAPACITY];
};

objrdma_dead_keys_t *objrdma_dead_keys_create(void)
{
    objrdma_dead_keys_t *dead = calloc(1, sizeof(*dead));

    if (dead != NULL) {
        pthread_mutex_init(&dead->lock, NULL);
    }
    return dead;
}

void objrdma_dead_keys_add(objrdma_dead_keys_t *dead, const struct ibv_mr *mr)
{
    pthread_mutex_lock(&dead->lock);
    const unsigned slot = dead->next++ % CAPACITY;
    dead->keys[slot].start = (uintptr_t)mr->addr;
    dead->keys[slot].end = (uintptr_t)mr->addr + mr->length;
    dead->keys[slot].rkey = mr->rkey;
    pthread_mutex_unlock(&dead->lock);
}

/* Whether `mr`'s key, or any key if that is NULL, was invalidated for part of the range. */
static bool is_dead(objrdma_dead_keys_t *dead, const struct ibv_mr *mr, const void *address,
                    size_t length)
{
    bool found = false;

    pthread_mutex_lock(&dead->lock);
    for (unsigned i = 0; i < CAPACITY && i < dead->next && !found; ++i) {
        found = (mr == NULL || mr->rkey == dead->keys[i].rkey) &&
                (uintptr_t)address < dead->keys[i].end &&
                (uintptr_t)address + length > dead->keys[i].start;
    }
    pthread_mutex_unlock(&dead->lock);
    return found;
}

struct ibv_mr *objrdma_reg_avoiding(objrdma_dead_keys_t *dead, struct ibv_pd *pd, void *address,
                                    size_t length, unsigned access)
{
    struct ibv_mr *set_aside[CAPACITY];
    unsigned count = 0;
    struct ibv_mr *mr;

    /* Regions with no remote rights draw the dead keys out, until the device offers another. */
    bool is_drawing = is_dead(dead, NULL, address, length);

    while ((mr = ibv_reg_mr(pd, address, length, is_drawing ? 0 : access)) != NULL) {
        if (count < CAPACITY && is_dead(dead, mr, address, length)) {
            set_aside[count++] = mr;
        } else if (is_drawing) {
            ibv_dereg_mr(mr);
            is_drawing = false;
        } else {
            break;
        }
    }

    const int error = errno;
    while (count > 0) {
        ibv_dereg_mr(set_aside[--count]);
    }
    errno = error;
    return mr;
}
