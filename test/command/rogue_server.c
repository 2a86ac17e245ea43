/* Serves its arguments as keys, which the file store would refuse. Each object is one "x". */
#include "api/ucp_objrdma.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const ucp_objrdma_object_info_t one_byte = {.field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE,
                                                   .size = 1};

static ucp_objrdma_outcome_t open_any(const ucp_objrdma_storage_call_t *call,
                                      ucp_objrdma_object_info_t *info, void **object_p)
{
    *info = one_byte;
    *object_p = call->arg;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t read_any(const ucp_objrdma_storage_call_t *call, void *object,
                                      uint64_t offset, void *buffer, size_t length)
{
    (void)call, (void)object, (void)offset;
    memset(buffer, 'x', length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static void close_any(const ucp_objrdma_storage_call_t *call, void *object)
{
    (void)call, (void)object;
}

static ucp_objrdma_outcome_t list_arguments(const ucp_objrdma_storage_call_t *call,
                                            ucp_objrdma_listing_t *listing)
{
    for (char **key = call->arg; (*key != NULL) && listing->add(listing, *key, &one_byte);) {
        ++key;
    }
    return UCP_OBJRDMA_OUTCOME_DONE;
}

int main(int argc, char **argv)
{
    const ucp_objrdma_storage_t storage = {.field_mask = UCP_OBJRDMA_STORAGE_FIELD_ARG |
                                                         UCP_OBJRDMA_STORAGE_FIELD_READ |
                                                         UCP_OBJRDMA_STORAGE_FIELD_LIST,
                                           .arg = argv + (argc > 0),
                                           .open = open_any,
                                           .read = read_any,
                                           .close = close_any,
                                           .list = list_arguments};
    const ucp_objrdma_server_params_t params = {.field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN |
                                                              UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                                                              UCP_OBJRDMA_SERVER_FIELD_FLAGS,
                                                .listen = "127.0.0.1:0",
                                                .storage = &storage,
                                                .flags = UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS};
    ucp_objrdma_server_h server;

    if (ucp_objrdma_server_create(&params, &server) != UCS_OK) {
        fprintf(stderr, "%s\n", ucp_objrdma_last_error());
        return EXIT_FAILURE;
    }
    printf("serving on ucx://%s\n", ucp_objrdma_server_address(server));
    fflush(stdout);
    return (ucp_objrdma_server_run(server) == UCS_OK) ? EXIT_SUCCESS : EXIT_FAILURE;
}
