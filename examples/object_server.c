/*
 * Keeps the latest object of up to 4 KiB, whatever its name, for anyone who can connect.
 *   cc object_server.c $(pkg-config --cflags --libs ucp-objrdma) -o object_server
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp_objrdma/ucp_objrdma.h>

typedef const ucp_objrdma_storage_call_t call_t;
typedef struct {
    size_t size;
    char data[4096];
} object_t;

/* With one storage thread it needs no lock. Readers and uploads work on copies. */
static object_t latest;

static ucp_objrdma_outcome_t create(call_t *call, uint64_t size, void **upload_p)
{
    if (size > sizeof(latest.data)) {
        snprintf(call->message, call->message_size, "the size must be known, and at most 4 KiB");
        return UCP_OBJRDMA_OUTCOME_NO_SPACE;
    }
    *upload_p = calloc(1, sizeof(object_t));
    return (*upload_p != NULL) ? UCP_OBJRDMA_OUTCOME_DONE : UCP_OBJRDMA_OUTCOME_BUSY;
}

static ucp_objrdma_outcome_t store(call_t *call, void *upload, uint64_t at, const void *from,
                                   size_t length)
{
    memcpy(((object_t *)upload)->data + at, from, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t commit(call_t *call, void *upload, ucp_objrdma_object_info_t *info)
{
    latest = *(object_t *)upload;
    latest.size = info->size;
    free(upload);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t find(call_t *call, ucp_objrdma_object_info_t *info, void **copy_p)
{
    const ucp_objrdma_outcome_t outcome = create(call, latest.size, copy_p);

    if (outcome == UCP_OBJRDMA_OUTCOME_DONE) {
        *(object_t *)*copy_p = latest;
        info->field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE;
        info->size = latest.size;
    }
    return outcome;
}

static ucp_objrdma_outcome_t load(call_t *call, void *copy, uint64_t at, void *to, size_t length)
{
    memcpy(to, ((object_t *)copy)->data + at, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static void drop(call_t *call, void *copy)
{
    free(copy);
}

int main(int argc, char **argv)
{
    const ucp_objrdma_storage_t storage = {.field_mask = UCP_OBJRDMA_STORAGE_FIELD_READ |
                                                         UCP_OBJRDMA_STORAGE_FIELD_WRITE,
                                           .open = find,
                                           .read = load,
                                           .close = drop,
                                           .create = create,
                                           .write = store,
                                           .commit = commit,
                                           .abort = drop};
    const ucp_objrdma_server_params_t params = {
        .field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                      UCP_OBJRDMA_SERVER_FIELD_FLAGS | UCP_OBJRDMA_SERVER_FIELD_THREADS,
        .listen = (argc > 1) ? argv[1] : "127.0.0.1:0",
        .storage = &storage,
        .flags = UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS,
        .threads = 1};
    ucp_objrdma_server_h server;

    if (ucp_objrdma_server_create(&params, &server) != UCS_OK) {
        fprintf(stderr, "cannot serve: %s\n", ucp_objrdma_last_error());
        return EXIT_FAILURE;
    }
    printf("listening on %s\n", ucp_objrdma_server_address(server));
    fflush(stdout);
    return (ucp_objrdma_server_run(server) == UCS_OK) ? EXIT_SUCCESS : EXIT_FAILURE;
}
