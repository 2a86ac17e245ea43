/* The ucx:// server: sessions, and the exchanges that they run on the mover. */
#ifndef UCP_OBJRDMA_SERVER_H
#define UCP_OBJRDMA_SERVER_H

#include "object/host.h"
#include "object/login.h"
#include "object/mail.h"
#include "object/server/mover.h"

#include <stdatomic.h>

typedef enum {
    OBJRDMA_SESSION_WAIT_LOGIN,
    OBJRDMA_SESSION_READY,
    OBJRDMA_SESSION_REFUSED /* it had its one try, and is left open to hear the answer */
} objrdma_session_state_t;

/* One client's connection. */
typedef struct {
    ucs_list_link_t link;
    ucp_objrdma_server_h server;
    objrdma_channel_t channel;
    objrdma_session_id_t id;
    objrdma_session_state_t state;
    double login_deadline;
    uint8_t nonce[OBJRDMA_NONCE_SIZE];
    objrdma_host_t client;
    ucs_list_link_t exchanges;
} objrdma_session_t;

struct ucp_objrdma_server {
    objrdma_mover_t mover;
    ucp_objrdma_storage_t storage;
    objrdma_worker_t worker;
    objrdma_receiver_t receiver;
    ucp_listener_h listener;
    objrdma_host_t host;
    objrdma_credentials_t credentials;
    uint64_t flags;
    ucp_objrdma_served_callback_t served;
    void *served_arg;

    objrdma_session_t **slots;
    unsigned max_clients;
    ucs_list_link_t sessions;
    double next_login_deadline;
    unsigned exchanges;
    unsigned max_requests;

    atomic_bool is_stopping;
    atomic_bool is_aborting;
    int stop_fd;
    double answered_at; /* by the monotonic clock */
};

/* session.c */
void objrdma_session_accept(ucp_conn_request_h request, void *arg);
void objrdma_session_receive(objrdma_receiver_t *receiver, const objrdma_wire_message_t *message,
                             ucp_objrdma_outcome_t decoded, const char *why);
void objrdma_session_reply(objrdma_session_t *session, objrdma_wire_message_t *reply);
void objrdma_session_refuse(objrdma_session_t *session, uint64_t cookie,
                            ucp_objrdma_outcome_t outcome, const char *why);
void objrdma_session_close(objrdma_session_t *session, const char *why);

/* Closes those that have failed, or have not logged in in time. */
unsigned objrdma_sessions_sweep(ucp_objrdma_server_h server);

/* exchange.c */
void objrdma_exchange_receive(objrdma_session_t *session, const objrdma_wire_message_t *message);

/* Fails the exchange with this cookie, or answers that there can be none. */
void objrdma_exchange_reject(objrdma_session_t *session, uint64_t cookie,
                             ucp_objrdma_outcome_t outcome, const char *why);

/* They wind down by themselves, and answer no one. */
void objrdma_exchanges_orphan(objrdma_session_t *session, const char *why);

#endif
