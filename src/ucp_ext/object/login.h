/* Proving that one holds a secret key, without sending it. */
#ifndef UCP_OBJRDMA_LOGIN_H
#define UCP_OBJRDMA_LOGIN_H

#include "api/base.h"

#include <stdbool.h>

#define OBJRDMA_NONCE_SIZE 32
#define OBJRDMA_PROOF_SIZE 32

/* Both are NULL where there are none. */
typedef struct {
    char *access_key;
    char *secret_key;
} objrdma_credentials_t;

ucs_status_t objrdma_credentials_init(objrdma_credentials_t *credentials, const char *access_key,
                                      const char *secret_key);
void objrdma_credentials_cleanup(objrdma_credentials_t *credentials);

/* Returns false if OpenSSL fails. */
bool objrdma_login_prove(const objrdma_credentials_t *credentials, const uint8_t *nonce,
                         uint8_t *proof);

/* Takes as long for a wrong access key as for any wrong proof. */
bool objrdma_login_check(const objrdma_credentials_t *credentials, const uint8_t *nonce,
                         const char *access_key, const void *proof, size_t proof_size);

#endif
