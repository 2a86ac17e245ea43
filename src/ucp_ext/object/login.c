#include "object/login.h"

#include "api/object.h"
#include "base/error.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a proof from meaning anything in another protocol that uses the same secret. */
#define LABEL "objrdma login 1"

ucs_status_t objrdma_credentials_init(objrdma_credentials_t *credentials, const char *access_key,
                                      const char *secret_key)
{
    if ((access_key == NULL) || (secret_key == NULL) || (access_key[0] == '\0') ||
        (secret_key[0] == '\0')) {
        return objrdma_error(UCS_ERR_INVALID_PARAM, "the access key or the secret key is empty");
    }
    if ((strlen(access_key) > UCP_OBJRDMA_KEY_MAX) || (strlen(secret_key) > UCP_OBJRDMA_KEY_MAX)) {
        return objrdma_error(UCS_ERR_INVALID_PARAM,
                             "the access key or the secret key is longer than %d bytes",
                             UCP_OBJRDMA_KEY_MAX);
    }
    credentials->access_key = strdup(access_key);
    credentials->secret_key = strdup(secret_key);
    if ((credentials->access_key == NULL) || (credentials->secret_key == NULL)) {
        objrdma_credentials_cleanup(credentials);
        return objrdma_error(UCS_ERR_NO_MEMORY, "no memory for the credentials");
    }
    return UCS_OK;
}

void objrdma_credentials_cleanup(objrdma_credentials_t *credentials)
{
    if (credentials->secret_key != NULL) {
        OPENSSL_cleanse(credentials->secret_key, strlen(credentials->secret_key));
    }
    free(credentials->access_key);
    free(credentials->secret_key);
    *credentials = (objrdma_credentials_t){NULL, NULL};
}

bool objrdma_login_prove(const objrdma_credentials_t *credentials, const uint8_t *nonce,
                         uint8_t *proof)
{
    uint8_t text[sizeof(LABEL) + OBJRDMA_NONCE_SIZE + UCP_OBJRDMA_KEY_MAX];
    uint8_t *end = mempcpy(text, LABEL, sizeof(LABEL));

    end = mempcpy(end, nonce, OBJRDMA_NONCE_SIZE);
    end = mempcpy(end, credentials->access_key, strlen(credentials->access_key));
    return HMAC(EVP_sha256(), credentials->secret_key, (int)strlen(credentials->secret_key), text,
                end - text, proof, NULL) != NULL;
}

bool objrdma_login_check(const objrdma_credentials_t *credentials, const uint8_t *nonce,
                         const char *access_key, const void *proof, size_t proof_size)
{
    uint8_t expected[OBJRDMA_PROOF_SIZE];

    return (proof_size == sizeof(expected)) && objrdma_login_prove(credentials, nonce, expected) &&
           (CRYPTO_memcmp(expected, proof, sizeof(expected)) == 0) &&
           (strcmp(access_key, credentials->access_key) == 0);
}
