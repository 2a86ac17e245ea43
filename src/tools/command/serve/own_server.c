#include "serve/own_server.h"

#include "base/random.h"
#include "base/text.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>

static void *serve(void *server)
{
    ucp_objrdma_server_run(server); /* its client sees a failure */
    return NULL;
}

static const char *listen_on_loopback(own_server_t *own)
{
    const ucp_objrdma_storage_t storage = store_callbacks(own->store);
    const ucp_objrdma_server_params_t params = {.field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN |
                                                              UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                                                              UCP_OBJRDMA_SERVER_FIELD_CREDENTIALS,
                                                .listen = "127.0.0.1:0",
                                                .storage = &storage,
                                                .access_key = own->credentials.access_key,
                                                .secret_key = own->credentials.secret_key};

    if (ucp_objrdma_server_create(&params, &own->server) != UCS_OK) {
        return ucp_objrdma_last_error();
    }
    if (pthread_create(&own->thread, NULL, serve, own->server) != 0) {
        return "cannot start a thread";
    }
    own->address = ucp_objrdma_server_address(own->server);
    return NULL;
}

const char *own_server_start(own_server_t *own)
{
    const char *parent = getenv("TMPDIR");

    *own = (own_server_t){.credentials.access_key = "objrdma"};
    snprintf(own->credentials.secret_key, CREDENTIAL_MAX, "%016" PRIx64 "%016" PRIx64,
             random_number(), random_number());
    own->directory = text_format("%s/objrdma.XXXXXX",
                                 ((parent != NULL) && (parent[0] != '\0')) ? parent : "/tmp");
    if (mkdtemp(own->directory) == NULL) {
        free(own->directory);
        own->directory = NULL;
    } else {
        own->store = store_open(own->directory, false);
    }
    return (own->store != NULL) ? listen_on_loopback(own)
                                : "cannot make a temporary directory; check TMPDIR";
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void own_server_stop(own_server_t *own)
{
    if (own->address != NULL) {
        ucp_objrdma_server_stop(own->server, UCP_OBJRDMA_STOP_FLAG_NOW);
        pthread_join(own->thread, NULL);
    }
    if (own->server != NULL) {
        ucp_objrdma_server_destroy(own->server);
    }
    if (own->store != NULL) {
        store_close(own->store);
    }
    if (own->directory != NULL) {
        nftw(own->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
        free(own->directory);
    }
}
