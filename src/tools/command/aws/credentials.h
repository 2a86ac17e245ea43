/* The access key and its secret, from where AWS's tools take them. */
#ifndef OBJRDMA_COMMAND_CREDENTIALS_H
#define OBJRDMA_COMMAND_CREDENTIALS_H

#include <stdbool.h>

#define CREDENTIAL_MAX    256
#define SESSION_TOKEN_MAX 16384

typedef struct {
    char access_key[CREDENTIAL_MAX]; /* "" if there are none */
    char secret_key[CREDENTIAL_MAX];
    char session_token[SESSION_TOKEN_MAX]; /* for S3; "" if there is none */
} credentials_t;

/* Finding none is no failure; finding half of them, or a broken file, is reported as one. */
bool credentials_load(credentials_t *credentials);

/* The same, but a profile that is named here goes before the variables. `name` may be NULL. */
bool credentials_load_profile(credentials_t *credentials, const char *name);

static inline bool credentials_exist(const credentials_t *credentials)
{
    return credentials->access_key[0] != '\0';
}

#endif
