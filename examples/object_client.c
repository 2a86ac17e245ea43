/*
 * Stores a line of text as an object, and fetches it again.
 *   cc object_client.c $(pkg-config --cflags --libs ucp-objrdma) -o object_client
 *   ./object_client HOST:PORT TEXT
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucp_objrdma/ucp_objrdma.h>

static void check(ucs_status_t status, const char *what)
{
    if (status != UCS_OK) {
        fprintf(stderr, "cannot %s: %s\n", what, ucp_objrdma_last_error());
        exit(EXIT_FAILURE);
    }
}

/* Returns how many bytes it moved. */
static size_t finish(ucp_objrdma_request_h request, const char *what)
{
    const ucp_objrdma_result_t *result = ucp_objrdma_request_result(request);
    size_t bytes;

    check(ucp_objrdma_request_wait(request), what);
    bytes = result->bytes;
    printf("%s: %zu bytes, CRC32C %08x\n", what, bytes, result->crc32c);
    ucp_objrdma_request_free(request);
    return bytes;
}

int main(int argc, char **argv)
{
    ucp_objrdma_client_params_t client_params = {.field_mask = UCP_OBJRDMA_CLIENT_FIELD_SERVER};
    ucp_objrdma_request_params_t params = {
        .field_mask = UCP_OBJRDMA_REQUEST_FIELD_BUCKET | UCP_OBJRDMA_REQUEST_FIELD_KEY |
                      UCP_OBJRDMA_REQUEST_FIELD_BUFFER,
        .bucket = "examples",
        .key = "greeting",
    };
    ucp_objrdma_client_h client;
    ucp_objrdma_request_h request;
    char fetched[4096];
    size_t length;

    if (argc != 3) {
        fprintf(stderr, "usage: %s HOST:PORT TEXT\n", argv[0]);
        return 2;
    }
    client_params.server = argv[1];
    check(ucp_objrdma_client_create(&client_params, &client), "make a client");

    params.buffer = argv[2];
    params.length = strlen(argv[2]);
    check(ucp_objrdma_object_put(client, &params, &request), "put");
    finish(request, "put");

    params.buffer = fetched;
    params.length = sizeof(fetched);
    check(ucp_objrdma_object_get(client, &params, &request), "get");
    length = finish(request, "get");
    printf("%.*s\n", (int)length, fetched);

    ucp_objrdma_client_destroy(client);
    return EXIT_SUCCESS;
}
