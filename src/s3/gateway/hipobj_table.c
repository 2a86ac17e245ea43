#include "s3/gateway/hipobj_table.h"

#include "object/timer.h"

#include <openssl/crypto.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

struct hipobj_table {
    hipobj_server_params_t limits;
    pthread_t reaper;
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    ucs_list_link_t sessions;
    hipobj_server_stats_t stats; /* a session counts until all that it held has been freed */
    double reaper_wakes_at;
    bool is_closing;
};

/* ---- A session's resources ---- */

static void free_session(hipobj_session_t *session)
{
    objrdma_pair_close(&session->pair);
    gateway_reader_close(session->reader);
    gateway_writer_close(session->writer);
    gateway_target_free(&session->target);
    if (session->staging != MAP_FAILED) {
        munmap(session->staging, session->staging_size);
    }
    if (session->cancel_fd >= 0) {
        close(session->cancel_fd);
    }
    free(session->identity);
    free(session);
}

static hipobj_session_t *make_session(const char *identity, uint32_t cookie, size_t staging_size)
{
    hipobj_session_t *session = malloc(sizeof(*session));

    if (session == NULL) {
        return NULL;
    }
    *session = (hipobj_session_t){
        .identity = strdup(identity),
        .cookie = cookie,
        .cancel_fd = eventfd(0, EFD_CLOEXEC),
        .staging =
            mmap(NULL, staging_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .staging_size = staging_size,
    };
    if ((session->identity == NULL) || (session->cancel_fd < 0) ||
        (session->staging == MAP_FAILED) || (getentropy(&session->id, sizeof(session->id)) != 0)) {
        free_session(session);
        return NULL;
    }

    /* Fewer pages to fault in and to pin. It is only advice. */
    (void)madvise(session->staging, staging_size, MADV_HUGEPAGE);
    return session;
}

/* Under the lock, which it lets go of meanwhile: freeing takes system calls. */
static void remove_session(hipobj_table_t *table, hipobj_session_t *session)
{
    const size_t staging_size = session->staging_size;

    ucs_list_del(&session->node);
    pthread_mutex_unlock(&table->lock);
    free_session(session);
    pthread_mutex_lock(&table->lock);
    --table->stats.sessions;
    table->stats.staging_bytes -= staging_size;
}

/* ---- Expiry ---- */

static hipobj_session_t *next_to_expire(hipobj_table_t *table)
{
    hipobj_session_t *session, *next = NULL;

    ucs_list_for_each(session, &table->sessions, node) {
        if ((session->state == HIPOBJ_SESSION_PREPARED) &&
            ((next == NULL) || (session->expires_at < next->expires_at))) {
            next = session;
        }
    }
    return next;
}

static void *reap(void *arg)
{
    hipobj_table_t *table = arg;

    pthread_mutex_lock(&table->lock);
    for (;;) {
        hipobj_session_t *next = next_to_expire(table);

        table->reaper_wakes_at = (next != NULL) ? next->expires_at : OBJRDMA_NEVER;
        if ((next != NULL) && (table->is_closing || (next->expires_at <= objrdma_now()))) {
            ++table->stats.expired_sessions;
            remove_session(table, next);
        } else if (next != NULL) {
            const struct timespec moment = objrdma_timespec(next->expires_at);

            pthread_cond_timedwait(&table->has_news, &table->lock, &moment);
        } else if (table->is_closing) {
            break;
        } else {
            pthread_cond_wait(&table->has_news, &table->lock);
        }
    }
    pthread_mutex_unlock(&table->lock);
    return NULL;
}

static void free_table(hipobj_table_t *table)
{
    pthread_cond_destroy(&table->has_news);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

hipobj_table_t *hipobj_table_create(const hipobj_server_params_t *limits)
{
    hipobj_table_t *table = calloc(1, sizeof(*table));
    pthread_condattr_t monotonic;

    if (table == NULL) {
        objrdma_set_error("out of memory");
        return NULL;
    }
    table->limits = *limits;
    ucs_list_head_init(&table->sessions);
    pthread_mutex_init(&table->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&table->has_news, &monotonic);
    pthread_condattr_destroy(&monotonic);

    const int error = pthread_create(&table->reaper, NULL, reap, table);
    if (error != 0) {
        objrdma_set_error("cannot start a thread: %s; check 'ulimit -u'", strerror(error));
        free_table(table);
        return NULL;
    }
    return table;
}

void hipobj_table_destroy(hipobj_table_t *table)
{
    if (table == NULL) {
        return;
    }
    pthread_mutex_lock(&table->lock);
    table->is_closing = true;
    pthread_cond_signal(&table->has_news);
    pthread_mutex_unlock(&table->lock);
    pthread_join(table->reaper, NULL);
    free_table(table);
}

hipobj_server_stats_t hipobj_table_stats(hipobj_table_t *table)
{
    pthread_mutex_lock(&table->lock);
    const hipobj_server_stats_t stats = table->stats;
    pthread_mutex_unlock(&table->lock);
    return stats;
}

/* ---- A session's life ---- */

static bool admit(hipobj_table_t *table, hipobj_session_t *session, gateway_error_t *error)
{
    if (table->stats.sessions >= table->limits.max_sessions) {
        return gateway_fail(error, GATEWAY_SLOW_DOWN, "all %u sessions are in use; try again",
                            table->limits.max_sessions);
    }
    if (session->staging_size > table->limits.staging_size - table->stats.staging_bytes) {
        return gateway_fail(error, GATEWAY_SLOW_DOWN,
                            "%zu of %zu bytes of staging are in use; try again",
                            table->stats.staging_bytes, table->limits.staging_size);
    }
    ++table->stats.sessions;
    table->stats.staging_bytes += session->staging_size;
    ucs_list_add_tail(&table->sessions, &session->node);
    return true;
}

hipobj_session_t *hipobj_table_open(hipobj_table_t *table, const char *identity, uint32_t cookie,
                                    size_t staging_size, gateway_error_t *error)
{
    /* Its staging takes no memory until it is pinned. */
    hipobj_session_t *session = make_session(identity, cookie, staging_size);

    if (session == NULL) {
        gateway_set_error(error, GATEWAY_SLOW_DOWN, "the gateway is out of memory or descriptors");
        return NULL;
    }

    pthread_mutex_lock(&table->lock);
    const bool is_admitted = admit(table, session, error);
    pthread_mutex_unlock(&table->lock);
    if (!is_admitted) {
        free_session(session);
        return NULL;
    }
    return session;
}

/* NULL, with no error, if there is none. Ids are compared in constant time, being secrets. */
static hipobj_session_t *find(hipobj_table_t *table, const hipobj_session_id_t *id,
                              const char *identity, gateway_error_t *error)
{
    hipobj_session_t *session;

    ucs_list_for_each(session, &table->sessions, node) {
        if (CRYPTO_memcmp(&session->id, id, sizeof(*id)) != 0) {
            continue;
        }
        if (strcmp(session->identity, identity) != 0) {
            gateway_set_error(error, GATEWAY_ACCESS_DENIED, "the session is another identity's");
            return NULL;
        }
        return session;
    }
    return NULL;
}

static bool may_claim(const hipobj_session_t *session, uint32_t cookie, gateway_error_t *error)
{
    if ((session == NULL) || (session->state == HIPOBJ_SESSION_CANCELED)) {
        return gateway_fail(error, GATEWAY_KIND(404, "NoSuchSession"),
                            "the session is unknown, has expired or has ended; send a new PREPARE");
    }
    if (session->cookie != cookie) {
        return gateway_fail(error, GATEWAY_ACCESS_DENIED, "the cookie is not that of PREPARE");
    }
    return (session->state == HIPOBJ_SESSION_PREPARED) ||
           gateway_fail(error, GATEWAY_KIND(409, "SessionInUse"), "the session has had its READY");
}

hipobj_session_t *hipobj_table_claim(hipobj_table_t *table, const hipobj_session_id_t *id,
                                     const char *identity, uint32_t cookie, gateway_error_t *error)
{
    pthread_mutex_lock(&table->lock);
    hipobj_session_t *session = find(table, id, identity, error);
    const bool is_claimed = may_claim(session, cookie, error);
    if (is_claimed) {
        session->state = HIPOBJ_SESSION_TRANSFERRING;
    }
    pthread_mutex_unlock(&table->lock);
    return is_claimed ? session : NULL;
}

void hipobj_table_park(hipobj_table_t *table, hipobj_session_t *session)
{
    pthread_mutex_lock(&table->lock);
    if (session->state == HIPOBJ_SESSION_CANCELED) {
        remove_session(table, session);
    } else {
        session->state = HIPOBJ_SESSION_PREPARED;
        session->expires_at = objrdma_now() + table->limits.ready_seconds;
        if (session->expires_at < table->reaper_wakes_at) {
            pthread_cond_signal(&table->has_news);
        }
    }
    pthread_mutex_unlock(&table->lock);
}

void hipobj_table_close(hipobj_table_t *table, hipobj_session_t *session)
{
    pthread_mutex_lock(&table->lock);
    remove_session(table, session);
    pthread_mutex_unlock(&table->lock);
}

bool hipobj_table_begin_storing(hipobj_table_t *table, hipobj_session_t *session)
{
    pthread_mutex_lock(&table->lock);
    const bool may_store = session->state != HIPOBJ_SESSION_CANCELED;
    if (may_store) {
        session->state = HIPOBJ_SESSION_COMPLETING;
    }
    pthread_mutex_unlock(&table->lock);
    return may_store;
}

static void cancel(hipobj_table_t *table, hipobj_session_t *session, gateway_error_t *error)
{
    if (session->state == HIPOBJ_SESSION_PREPARED) {
        remove_session(table, session);
    } else if (session->state == HIPOBJ_SESSION_COMPLETING) {
        gateway_set_error(error, GATEWAY_KIND(409, "SessionInUse"), "the put is being stored");
    } else {
        session->state = HIPOBJ_SESSION_CANCELED;
        eventfd_write(session->cancel_fd, 1);
    }
}

bool hipobj_table_cancel(hipobj_table_t *table, const hipobj_session_id_t *id, const char *identity,
                         gateway_error_t *error)
{
    pthread_mutex_lock(&table->lock);
    hipobj_session_t *session = find(table, id, identity, error);
    if (session != NULL) {
        cancel(table, session, error);
    }
    pthread_mutex_unlock(&table->lock);
    return !gateway_failed(error);
}
