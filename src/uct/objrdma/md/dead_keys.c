#include "md/dead_keys.h"

#include "base/lock_limit.h"
#include "md/device.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>

enum {
    CAPACITY = 2048,
    MAX_DRAWS = 64,
    /* The adapter keeps a parked region's translation table at its old size. */
    MAX_PARKED_BYTES = 16 << 20
};

typedef struct {
    uintptr_t start, end;
    uint32_t rkey;
    struct ibv_mr *parked; /* holds the key, so that the device cannot issue it */
} dead_key_t;

/* It has pages of its own, because ibv_fork_init hides a registered page from children. */
struct objrdma_dead_keys {
    char parking; /* all that a parked key reaches */
    pthread_mutex_t lock;
    bool may_park;
    uint64_t retired;
    unsigned num_unparked;
    dead_key_t keys[CAPACITY];
};

objrdma_dead_keys_t *objrdma_dead_keys_create(void)
{
    objrdma_dead_keys_t *dead =
        mmap(NULL, sizeof(*dead), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (dead == MAP_FAILED) {
        return NULL;
    }
    pthread_mutex_init(&dead->lock, NULL);
    dead->may_park = !objrdma_lock_limit_is_small(); /* each counts as a locked page */
    return dead;
}

static void forget(objrdma_dead_keys_t *dead, const dead_key_t *key)
{
    if (key->parked != NULL) {
        ibv_dereg_mr(key->parked);
    } else {
        --dead->num_unparked;
    }
}

void objrdma_dead_keys_destroy(objrdma_dead_keys_t *dead)
{
    for (unsigned i = 0; i < CAPACITY && i < dead->retired; ++i) {
        forget(dead, &dead->keys[i]);
    }
    pthread_mutex_destroy(&dead->lock);
    munmap(dead, sizeof(*dead));
}

/* Moves the region off its pages. If that fails, or changes the key, it can only be deregistered.
 */
static bool park(objrdma_dead_keys_t *dead, struct ibv_mr *mr)
{
    const uint32_t rkey = mr->rkey;

    return ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, &dead->parking, 1, 0) == 0 &&
           mr->rkey == rkey;
}

int objrdma_dead_keys_retire(objrdma_dead_keys_t *dead, struct ibv_mr *mr)
{
    pthread_mutex_lock(&dead->lock);
    dead_key_t *key = &dead->keys[dead->retired % CAPACITY];

    if (dead->retired++ >= CAPACITY) {
        forget(dead, key);
    }
    *key = (dead_key_t){(uintptr_t)mr->addr, (uintptr_t)mr->addr + mr->length, mr->rkey, NULL};

    const bool is_parked = dead->may_park && mr->length <= MAX_PARKED_BYTES && park(dead, mr);
    key->parked = is_parked ? mr : NULL;
    dead->num_unparked += !is_parked;
    pthread_mutex_unlock(&dead->lock);
    return is_parked ? 0 : objrdma_device_unpin(mr);
}

/* Whether `mr`'s key, or any if that is NULL, is among the `latest` to die in the range. */
static bool is_dead(objrdma_dead_keys_t *dead, const struct ibv_mr *mr, const void *address,
                    size_t length, unsigned latest)
{
    unsigned overlaps = 0;
    bool found = false;

    pthread_mutex_lock(&dead->lock);
    uint64_t position = dead->retired;
    for (unsigned left = dead->num_unparked; left > 0 && overlaps < latest && !found;) {
        const dead_key_t *key = &dead->keys[--position % CAPACITY];

        if (key->parked != NULL) {
            continue;
        }
        --left;
        if ((uintptr_t)address < key->end && (uintptr_t)address + length > key->start) {
            ++overlaps;
            found = mr == NULL || mr->rkey == key->rkey;
        }
    }
    pthread_mutex_unlock(&dead->lock);
    return found;
}

/* Avoids every dead key for `strict_draws` draws, and then the latest, which soon run out. */
static struct ibv_mr *draw_fresh_key(objrdma_dead_keys_t *dead, struct ibv_pd *pd, void *address,
                                     size_t length, unsigned access, unsigned strict_draws)
{
    struct ibv_mr *set_aside[2 * MAX_DRAWS];
    unsigned count = 0, num_parked = 0;
    struct ibv_mr *mr;
    int error = 0;

    /* Regions with no remote rights draw the dead keys out, until the device offers another. */
    bool is_drawing = is_dead(dead, NULL, address, length, 1);
    bool has_missed = false;

    for (;;) {
        const unsigned latest = count < strict_draws ? CAPACITY : MAX_DRAWS;

        mr = ibv_reg_mr(pd, address, length, is_drawing ? 0 : access);
        if (mr == NULL) {
            /* Those set aside may be what fills the locked-memory limit. */
            error = errno;
            if (error != ENOMEM || num_parked == count || !park(dead, set_aside[num_parked++])) {
                break;
            }
        } else if (has_missed || is_dead(dead, mr, address, length, latest)) {
            if (count == 2 * MAX_DRAWS) {
                /* Only another thread, taking and freeing keys meanwhile, can draw it out so. */
                ibv_dereg_mr(mr);
                mr = NULL;
                error = ENOMEM;
                break;
            }
            /* A dead key that got its rights back goes at once; the next draw takes its place. */
            has_missed = !is_drawing;
            is_drawing = true;
            if (has_missed) {
                ibv_dereg_mr(mr);
            } else {
                set_aside[count++] = mr;
            }
        } else if (is_drawing) {
            ibv_dereg_mr(mr);
            is_drawing = false;
        } else {
            break;
        }
    }

    while (count > 0) {
        ibv_dereg_mr(set_aside[--count]);
    }
    errno = error;
    return mr;
}

struct ibv_mr *objrdma_reg_avoiding(objrdma_dead_keys_t *dead, struct ibv_pd *pd, void *address,
                                    size_t length, unsigned access)
{
    struct ibv_mr *mr = draw_fresh_key(dead, pd, address, length, access, MAX_DRAWS);
    const int error = errno;

    /* The older keys may have taken the room. */
    if (mr == NULL && error == ENOMEM && is_dead(dead, NULL, address, length, 1)) {
        return draw_fresh_key(dead, pd, address, length, access, 0);
    }
    errno = error;
    return mr;
}
