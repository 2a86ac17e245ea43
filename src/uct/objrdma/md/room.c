#include "md/room.h"

#include "md/cache.h"
#include "md/loan.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void objrdma_room_lock(void)
{
    pthread_mutex_lock(&lock);
}

void objrdma_room_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool objrdma_make_room(void)
{
    const int error = errno;

    objrdma_room_lock();
    /* In this order, because a loan may be what keeps a cached region in use. */
    const bool has_recalled = objrdma_loans_recall_idle();
    const bool has_dropped = objrdma_caches_drop_idle();
    objrdma_room_unlock();

    errno = error;
    return has_recalled || has_dropped;
}
