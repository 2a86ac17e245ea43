/* A server in this process, on loopback, with a secret and a temporary directory of its own. */
#ifndef OBJRDMA_COMMAND_OWN_SERVER_H
#define OBJRDMA_COMMAND_OWN_SERVER_H

#include "aws/credentials.h"
#include "store/store.h"

#include <pthread.h>

typedef struct {
    credentials_t credentials;
    const char *address;
    char *directory;
    store_t *store;
    ucp_objrdma_server_h server;
    pthread_t thread;
} own_server_t;

/* Returns NULL, or the cause of its failure. Stop it in either case. */
const char *own_server_start(own_server_t *own);

/* Also takes a zeroed one. */
void own_server_stop(own_server_t *own);

#endif
