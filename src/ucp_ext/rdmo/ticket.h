/* What admits a party to a worker: a queue's ticket, or the worker's own secret. */
#ifndef UCP_OBJRDMA_RDMO_TICKET_H
#define UCP_OBJRDMA_RDMO_TICKET_H

#include "api/rdmo.h"

/* The access keys of the login, which keep the two kinds of proof apart. */
#define RDMO_CLIENT_ROLE    "rdmo client"
#define RDMO_INITIATOR_ROLE "rdmo initiator"

enum {
    RDMO_SECRET_DIGITS = 32,
    RDMO_ADDRESS_MAX = 272 /* a host name, a port and a NUL */
};

typedef struct {
    uint64_t queue;
    char secret[RDMO_SECRET_DIGITS + 1]; /* in lower case */
    char address[RDMO_ADDRESS_MAX];
} rdmo_ticket_t;

void rdmo_secret_format(const uint64_t *two_words, char *secret);

/* For the secret that a worker shares with its clients. */
ucs_status_t rdmo_secret_check(const char *secret);

/* `text` has room for UCP_OBJRDMA_RDMO_TICKET_MAX bytes. */
void rdmo_ticket_format(const rdmo_ticket_t *ticket, char *text);

/* Takes either letter case, and surrounding white space. */
ucs_status_t rdmo_ticket_parse(const char *text, rdmo_ticket_t *ticket);

#endif
