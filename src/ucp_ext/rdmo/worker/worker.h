/*
 * The worker's parts. A session is a peer's endpoint. An owner stands for a client, and an inbox
 * for a stream. Each owner works in rounds: it takes requests from its inboxes, reads the pointers
 * that they name, places the data, and then writes the pointers back. Keys and queues come and go
 * only between rounds.
 */
#ifndef UCP_OBJRDMA_RDMO_WORKER_H
#define UCP_OBJRDMA_RDMO_WORKER_H

#include "object/login.h"
#include "object/timer.h"
#include "rdmo/mail.h"
#include "rdmo/ticket.h"
#include "rdmo/worker/rma.h"
#include "rdmo/worker/table.h"

#include <pthread.h>
#include <stdatomic.h>

/* A round's limits. The request that reaches the last two is still taken. */
enum {
    RDMO_ROUND_JOBS = 1024,
    RDMO_ROUND_POINTERS = 64,
    RDMO_ROUND_PIECES = 1024,
    RDMO_ROUND_BYTES = 240 << 10
};

typedef struct ucp_objrdma_rdmo_worker rdmo_worker_t;
typedef struct rdmo_owner rdmo_owner_t;
typedef struct rdmo_inbox rdmo_inbox_t;

typedef struct {
    ucs_list_link_t link;
    rdmo_worker_t *worker;
    uint64_t id;
    objrdma_channel_t channel;
    objrdma_host_t peer;
    uint8_t nonce[OBJRDMA_NONCE_SIZE];
    bool has_tried_login;
    rdmo_owner_t *owner;
    ucs_list_link_t inboxes;
    unsigned most_inboxes; /* that it has had at once */
    double deadline;       /* while it has neither an owner nor an inbox */
} rdmo_session_t;

typedef struct {
    uint64_t id;
    uint64_t address; /* in the client's process */
    uint64_t length;
    ucp_objrdma_remote_h remote; /* NULL for a client in this process */
} rdmo_region_t;

typedef struct {
    ucs_list_link_t link;
    uint64_t id;
    rdmo_owner_t *owner;
    rdmo_inbox_t *inbox; /* may be NULL */
    char secret[RDMO_SECRET_DIGITS + 1];
} rdmo_queue_t;

/* A message, kept as a batch. One that was refused stands for one request that fails. */
typedef struct {
    bool is_full;
    rdmo_cause_t cause;
    size_t length;
    uint8_t entries[RDMO_ENTRY_SIZE + RDMO_PAYLOAD_MAX];
} rdmo_slot_t;

typedef enum {
    RDMO_FETCH_IDLE,
    RDMO_FETCH_STARTED, /* for the next request */
    RDMO_FETCH_IN_ROUND /* the buffer belongs to a job */
} rdmo_fetch_state_t;

struct rdmo_inbox {
    ucs_list_link_t link;       /* in its session, or among the worker's closed ones */
    ucs_list_link_t ready_link; /* in its owner, while it may have a request to give */
    ucs_list_link_t round_link; /* in the round that has some of its requests */
    uint64_t id;
    rdmo_session_t *session; /* NULL once closed, as is `queue` */
    rdmo_queue_t *queue;

    /* Sequence numbers, in rising order. */
    uint32_t told;     /* the initiator knows that those before it are finished */
    uint32_t finished; /* the slots before it are free */
    uint32_t next;     /* the next request is in it, at `offset` */
    size_t offset;

    /* Of its requests in the current round. */
    bool is_behind_flush;
    unsigned num_logs; /* 2 for any more than one */
    uint64_t last_log; /* its pointer's address */

    /* Since the last flush. */
    bool is_chain_broken;
    rdmo_cause_t first_cause;
    uint64_t requests;
    uint64_t failed;
    uint64_t first_failed;

    rdmo_fetch_state_t fetch_state;
    rdmo_io_t fetch;
    rdmo_buffer_t payload;
    ucp_objrdma_remote_h remote; /* of `token`, or NULL */
    char token[UCP_OBJRDMA_TOKEN_MAX];

    rdmo_slot_t slots[RDMO_WINDOW];
};

/* A log's pointer, cached for one round. */
typedef struct {
    const rdmo_region_t *region;
    uint64_t address;
    uint64_t loaded;
    uint64_t value;
    bool has_moved; /* someone else changed it, so `value` was not written back */
} rdmo_pointer_t;

typedef struct rdmo_operation rdmo_operation_t;

/* A request in a round. */
typedef struct {
    rdmo_request_t request;
    rdmo_inbox_t *inbox;
    const rdmo_operation_t *operation; /* NULL if it is unknown */
    rdmo_cause_t cause;
    ucp_mem_h memh; /* of a rendezvous payload; else NULL */
    rdmo_pointer_t *pointer;
    const rdmo_region_t *region;
} rdmo_job_t;

/* An operation's part in each phase of a round. A failure ends its job; NULL does nothing. */
struct rdmo_operation {
    /* Checks all that it can, and names its pointer: at most one. It writes nothing. */
    rdmo_cause_t (*prepare)(rdmo_owner_t *owner, rdmo_job_t *job);

    /* Writes all of its data or none, once the pointers are loaded. */
    rdmo_cause_t (*place)(rdmo_owner_t *owner, rdmo_job_t *job);

    /* Runs once the round is in the client's memory. */
    rdmo_cause_t (*finish)(rdmo_job_t *job);
};

typedef enum {
    RDMO_PHASE_IDLE,
    RDMO_PHASE_WAIT_PROBE, /* of a new key, whose command is still unanswered */
    RDMO_PHASE_WAIT_POINTERS,
    RDMO_PHASE_WAIT_DATA,
    RDMO_PHASE_WAIT_WRITE_BACK
} rdmo_phase_t;

typedef struct {
    ucs_list_link_t inboxes;
    unsigned num_jobs;
    unsigned num_pointers;
    size_t num_pieces;
    size_t num_bytes; /* of eager payloads */
    rdmo_pointer_t pointers[RDMO_ROUND_POINTERS];
    rdmo_job_t jobs[RDMO_ROUND_JOBS];
} rdmo_round_t;

/* A way to a client's memory. The owner's `io` tells when a step has completed. */
typedef struct {
    void (*load_pointers)(rdmo_owner_t *owner);
    void (*cache_pointers)(rdmo_owner_t *owner); /* may be NULL */
    void (*write)(rdmo_owner_t *owner, const rdmo_region_t *region, uint64_t address,
                  const void *data, size_t length, ucp_mem_h memh);
    void (*end_writes)(rdmo_owner_t *owner); /* may be NULL */
    void (*write_back_pointers)(rdmo_owner_t *owner);
} rdmo_memory_t;

/* Neighbouring writes in the staging buffer, which will be one put. */
typedef struct {
    const rdmo_region_t *region;
    uint64_t address;
    size_t start;
    size_t length;
} rdmo_run_t;

struct rdmo_owner {
    ucs_list_link_t ready_link; /* in the worker, while it has something to do */
    rdmo_worker_t *worker;
    uint64_t id;
    const rdmo_memory_t *memory;
    rdmo_cause_t fate; /* once set, it is destroyed after its round */
    rdmo_table_t regions;
    ucs_list_link_t queues;
    ucs_list_link_t ready_inboxes;
    rdmo_phase_t phase;
    rdmo_io_t io;

    /* For a client in another process. */
    rdmo_session_t *session; /* NULL once that has gone */
    uint64_t pass;
    bool has_command;
    rdmo_request_t command;
    uint32_t command_sequence;
    uint8_t command_data[UCP_OBJRDMA_TOKEN_MAX];
    rdmo_region_t *probed;
    ucp_objrdma_remote_h in_use; /* the remote of the latest put or get */
    bool has_unflushed_puts;
    rdmo_buffer_t staging;
    rdmo_run_t run;

    rdmo_round_t round;
};

struct ucp_objrdma_rdmo_worker {
    pthread_mutex_t lock;
    atomic_uint num_waiting; /* for the lock */
    unsigned num_holders;    /* its creator, and its clients in this process */
    atomic_bool is_stopping;
    int bell;

    rdmo_mailbox_t mailbox;
    rdmo_rma_t rma;
    ucp_listener_h listener;
    objrdma_host_t host;
    objrdma_credentials_t credentials;
    objrdma_timer_t timer;
    double timeout;
    unsigned max_clients;
    unsigned max_queues;
    size_t max_payload;
    ucp_objrdma_rdmo_logger_t logger;
    void *logger_arg;

    rdmo_table_t sessions;
    rdmo_table_t owners;
    rdmo_table_t queues;
    rdmo_table_t inboxes;
    ucs_list_link_t all_sessions; /* oldest first */
    ucs_list_link_t ready_owners;
    ucs_list_link_t closed_inboxes;
    double next_deadline;
    unsigned busy_turns;

    uint64_t num_regions;
    uint64_t num_done;
    uint64_t num_failed;
    uint64_t num_refused;
};

/* session.c */
void rdmo_session_accept(ucp_conn_request_h request, void *worker);
void rdmo_session_close(rdmo_session_t *session);
void rdmo_session_log(const rdmo_session_t *session, const char *event, const char *detail);
void rdmo_session_send(rdmo_session_t *session, uint64_t stream, uint32_t sequence,
                       const rdmo_reply_t *reply);

/* Starts its time to be admitted again, in case it has just lost its last owner or inbox. */
void rdmo_session_restart_deadline(rdmo_session_t *session);

/* Closes those that have failed, or have not been admitted in time. */
unsigned rdmo_sessions_sweep(rdmo_worker_t *worker);

/* dispatch.c */
void rdmo_dispatch(rdmo_mailbox_t *mailbox, ucp_ep_h sender, const rdmo_message_t *message);

/* owner.c */

/* `session` is NULL for a client in this process. Returns NULL if there is no room. */
rdmo_owner_t *rdmo_owner_create(rdmo_worker_t *worker, rdmo_session_t *session);

/* Only between rounds. */
void rdmo_owner_destroy(rdmo_owner_t *owner, rdmo_cause_t cause);

void rdmo_owner_wake(rdmo_owner_t *owner);

/* Cuts its round short, and has it destroyed by a later turn. */
void rdmo_owner_doom(rdmo_owner_t *owner, rdmo_cause_t cause);

/* Does what it can without waiting: at most one command and one round. */
void rdmo_owner_take_turn(rdmo_owner_t *owner);

/* setup.c */

/* Makes or destroys a key or a queue, between rounds. It sets the answer's cause and arguments. */
void rdmo_setup_execute(rdmo_owner_t *owner, const rdmo_request_t *command, rdmo_reply_t *answer);
void rdmo_region_destroy(rdmo_owner_t *owner, rdmo_region_t *region);
void rdmo_queue_destroy(rdmo_queue_t *queue, rdmo_cause_t cause);

/* inbox.c */
rdmo_inbox_t *rdmo_inbox_open(rdmo_session_t *session, rdmo_queue_t *queue);

/* Tells the initiator, unless `cause` is RDMO_DONE. It is freed once nothing uses it. */
void rdmo_inbox_close(rdmo_inbox_t *inbox, rdmo_cause_t cause);
unsigned rdmo_inboxes_free_closed(rdmo_worker_t *worker);

void rdmo_inbox_store(rdmo_inbox_t *inbox, uint32_t sequence, const rdmo_request_t *request,
                      rdmo_cause_t cause);

/* Starts a job with the next request. Returns false if there is none for the current round. */
bool rdmo_inbox_take(rdmo_inbox_t *inbox, rdmo_job_t *job);

/* At the end of a round, in this order. */
void rdmo_inbox_free_slots(rdmo_inbox_t *inbox);
void rdmo_inbox_count(rdmo_inbox_t *inbox, rdmo_cause_t cause);
void rdmo_inbox_answer_flush(rdmo_inbox_t *inbox, uint64_t id);
void rdmo_inbox_leave_round(rdmo_inbox_t *inbox);

/* fetch.c */

/* Puts the payload that a job's request offers in its place. Returns false until that is here. */
bool rdmo_fetch(rdmo_inbox_t *inbox, rdmo_job_t *job);

/* round.c */

/* Does nothing if no inbox has a request. */
void rdmo_round_start(rdmo_owner_t *owner);

/* Goes on to the next phase, once the owner's `io` has completed. */
void rdmo_round_step(rdmo_owner_t *owner);

rdmo_pointer_t *rdmo_round_pointer(rdmo_round_t *round, const rdmo_region_t *region,
                                   uint64_t address);

/* operations.c */
const rdmo_operation_t *rdmo_operation_find(uint32_t op);

/* memory.c */
extern const rdmo_memory_t rdmo_local_memory;
extern const rdmo_memory_t rdmo_remote_memory;
bool rdmo_remote_memory_reserve(rdmo_owner_t *owner);

/* Reads a byte, so that a key that the worker cannot reach fails where it is made. */
void rdmo_remote_memory_probe(rdmo_owner_t *owner, const rdmo_region_t *region);

/* start.c: the worker is destroyed after a failure. */
ucs_status_t rdmo_worker_start(rdmo_worker_t *worker,
                               const ucp_objrdma_rdmo_worker_params_t *params);

/* worker.c: for clients in this process, from any thread. */
rdmo_cause_t rdmo_worker_join(rdmo_worker_t *worker, uint64_t *client_p);
void rdmo_worker_execute(rdmo_worker_t *worker, const rdmo_request_t *command,
                         rdmo_reply_t *answer);
void rdmo_worker_leave(rdmo_worker_t *worker, uint64_t client);

#endif
