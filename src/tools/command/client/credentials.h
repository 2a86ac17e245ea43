/* The access key and its secret, from where AWS's tools take them. */
#ifndef OBJRDMA_COMMAND_CREDENTIALS_H
#define OBJRDMA_COMMAND_CREDENTIALS_H

#include <stdbool.h>

#define CREDENTIAL_MAX 256

typedef struct {
    char access_key[CREDENTIAL_MAX]; /* "" if there are none */
    char secret_key[CREDENTIAL_MAX];
} credentials_t;

/* Finding none is no failure; finding half of them, or a broken file, is reported as one. */
bool credentials_load(credentials_t *credentials);

static inline bool credentials_exist(const credentials_t *credentials)
{
    return credentials->access_key[0] != '\0';
}

#endif
