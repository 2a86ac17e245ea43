/* What clients and initiators share: endpoints to workers, and commands that wait for answers. */
#ifndef UCP_OBJRDMA_RDMO_CALLER_H
#define UCP_OBJRDMA_RDMO_CALLER_H

#include "object/login.h"
#include "object/timer.h"
#include "rdmo/mail.h"

typedef struct rdmo_caller rdmo_caller_t;

/* All zero while nothing has failed. */
typedef struct {
    ucs_status_t status;
    char message[OBJRDMA_MESSAGE_MAX];
} rdmo_failure_t;

/* An endpoint to a worker. Its users share it, and the last one closes it. */
typedef struct {
    ucs_list_link_t link;
    rdmo_caller_t *caller;
    unsigned num_users;
    objrdma_host_t worker;
    objrdma_channel_t channel;
    rdmo_failure_t failure;
    uint64_t session; /* 0 until the challenge */
    uint8_t nonce[OBJRDMA_NONCE_SIZE];

    uint32_t last_command;
    bool is_waiting; /* for the challenge, or for the answer to that command */
    rdmo_reply_t answer;
    char detail[RDMO_TEXT_MAX + 1];
} rdmo_line_t;

struct rdmo_caller {
    rdmo_mailbox_t mailbox; /* opened for the first line */
    sa_family_t family;
    ucs_list_link_t lines;
    objrdma_timer_t timer;
    double timeout;

    /* Takes the replies about streams, inside progress. May be NULL. */
    void (*hear)(rdmo_line_t *line, const rdmo_envelope_t *envelope, const rdmo_reply_t *reply);
};

/* Keeps the first failure only. Control characters, which a peer may have sent, are escaped. */
void rdmo_fail(rdmo_failure_t *failure, ucs_status_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes it the thread's last error, and returns its status. */
ucs_status_t rdmo_failure_report(const rdmo_failure_t *failure);

ucs_status_t rdmo_caller_init(rdmo_caller_t *caller, unsigned am_id, double timeout,
                              objrdma_timer_t timer);

/* Put its lines first. */
void rdmo_caller_cleanup(rdmo_caller_t *caller);

unsigned rdmo_caller_progress(rdmo_caller_t *caller);

/* Progresses until something happens, for at most `seconds`. */
unsigned rdmo_caller_wait(rdmo_caller_t *caller, double seconds);

/* Shares a working line to that address, or connects and waits for the challenge. */
ucs_status_t rdmo_line_get(rdmo_caller_t *caller, const char *address, rdmo_line_t **line_p);
void rdmo_line_put(rdmo_line_t *line);

/* Whether it has failed, for the reason in its `failure`. */
bool rdmo_line_has_failed(rdmo_line_t *line);

/* Sends a command, and does not wait. */
void rdmo_line_send(rdmo_line_t *line, uint64_t pass, const rdmo_request_t *command);

/* The answer is then in the line. A timeout fails the line. `action` completes "cannot ...". */
ucs_status_t rdmo_line_call(rdmo_line_t *line, uint64_t pass, const rdmo_request_t *command,
                            const char *action);

/* The same, with a proof of `secret` as the command's data. */
ucs_status_t rdmo_line_log_in(rdmo_line_t *line, const char *role, const char *secret,
                              rdmo_request_t command, const char *action);

#endif
