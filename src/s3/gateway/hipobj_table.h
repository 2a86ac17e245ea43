/* The sessions, within limits on their number, staging and age. Safe across threads. */
#ifndef OBJRDMA_S3_HIPOBJ_TABLE_H
#define OBJRDMA_S3_HIPOBJ_TABLE_H

#include "s3/gateway/hipobj_server.h"
#include "s3/gateway/hipobj_session.h"

typedef struct hipobj_table hipobj_table_t;

/*
 * No member of `limits` is 0. Its thread takes the caller's signal mask. On failure, see
 * ucp_objrdma_last_error.
 */
hipobj_table_t *hipobj_table_create(const hipobj_server_params_t *limits);

/* No session may have an owner. Takes NULL. */
void hipobj_table_destroy(hipobj_table_t *table);

hipobj_server_stats_t hipobj_table_stats(hipobj_table_t *table);

/* The caller owns the session that these two return, until it parks or closes it. */
hipobj_session_t *hipobj_table_open(hipobj_table_t *table, const char *identity, uint32_t cookie,
                                    size_t staging_size, gateway_error_t *error);
hipobj_session_t *hipobj_table_claim(hipobj_table_t *table, const hipobj_session_id_t *id,
                                     const char *identity, uint32_t cookie, gateway_error_t *error);

/* Leaves it to wait for READY, or closes it if it has been cancelled. */
void hipobj_table_park(hipobj_table_t *table, hipobj_session_t *session);
void hipobj_table_close(hipobj_table_t *table, hipobj_session_t *session);

/* False if it has been cancelled. After true it cannot be. */
bool hipobj_table_begin_storing(hipobj_table_t *table, hipobj_session_t *session);

/* True, also for a session that is unknown, means that nothing more of it will be stored. */
bool hipobj_table_cancel(hipobj_table_t *table, const hipobj_session_id_t *id, const char *identity,
                         gateway_error_t *error);

#endif
