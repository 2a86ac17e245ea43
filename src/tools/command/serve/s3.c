#include "serve/s3.h"

#include "base/report.h"

#ifdef HAVE_S3

#include "s3/gateway/hipobj_server.h"

#include <stdio.h>
#include <stdlib.h>

#define PEM_MAX ((size_t)1 << 20)

/* `path` may be NULL. */
static bool read_pem(const char *path, char **text_p)
{
    if (path == NULL) {
        return true;
    }

    FILE *file = fopen(path, "re");
    *text_p = allocated(calloc(1, PEM_MAX + 1));

    const bool is_read =
        (file != NULL) && ((fread(*text_p, 1, PEM_MAX, file) > 0) || !ferror(file));
    if (!is_read) {
        report("cannot read %s: %m", path);
    }
    if (file != NULL) {
        fclose(file);
    }
    return is_read;
}

static void log_line(const char *line)
{
    report("%s", line);
}

gateway_t *serve_s3_start(const serve_arguments_t *arguments, const credentials_t *credentials,
                          store_t *store, ucp_objrdma_server_h companion)
{
    const hipobj_server_params_t hipobj = {
        .max_sessions = arguments->max_sessions,
        .staging_size = arguments->session_memory,
        .ready_seconds = arguments->session_timeout,
        .write_seconds =
            (arguments->timeout < HIPOBJ_DEFAULT_WRITE_SECONDS) ? arguments->timeout : 0};
    char *certificate = NULL, *key = NULL;
    gateway_t *gateway = NULL;

    if (read_pem(arguments->certificate_file, &certificate) &&
        read_pem(arguments->key_file, &key)) {
        gateway = gateway_create(&(gateway_params_t){
            .listen = arguments->s3,
            .storage = store_gateway_callbacks(store),
            .access_key = arguments->is_anonymous ? NULL : credentials->access_key,
            .secret_key = credentials->secret_key,
            .certificate = certificate,
            .private_key = key,
            .is_read_only = arguments->is_read_only,
            .max_connections = (arguments->max_connections > 0) ? arguments->max_connections
                                                                : GATEWAY_DEFAULT_CONNECTIONS,
            .timeout = arguments->timeout,
            .hipobj = &hipobj,
            .companion = companion,
            .staging_size = (arguments->staging_size > 0) ? &arguments->staging_size : NULL,
            .networks = arguments->networks,
            .log = log_line,
        });
        if (gateway == NULL) {
            report("%s", ucp_objrdma_last_error());
        }
    }
    free(certificate);
    free(key);
    return gateway;
}

#else

gateway_t *serve_s3_start(const serve_arguments_t *arguments, const credentials_t *credentials,
                          store_t *store, ucp_objrdma_server_h companion)
{
    (void)arguments, (void)credentials, (void)store, (void)companion;
    report("this objrdma was built without S3; see 'configure --enable-s3'");
    return NULL;
}

#endif
