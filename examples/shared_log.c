/*
 * A log in one process's memory, to which other processes append lines.
 *   cc shared_log.c $(pkg-config --cflags --libs ucp-objrdma) -o shared_log
 *   ./shared_log HOST:PORT                    prints a command for a writer, then the log
 *   ./shared_log TICKET POINTER KEY < FILE    appends each line as one record
 */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <ucp_objrdma/ucp_objrdma.h>

static struct {
    _Atomic uint64_t end; /* the address of the next record */
    char text[1 << 20];
} shared;

static void check(ucs_status_t status)
{
    if (status != UCS_OK) {
        fprintf(stderr, "%s\n", ucp_objrdma_last_error());
        exit(EXIT_FAILURE);
    }
}

static void own_log(const char *listen)
{
    const ucp_objrdma_rdmo_worker_params_t here = {
        .field_mask = UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN, .listen = listen};
    const ucp_objrdma_rdmo_key_params_t region = {.field_mask = UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS |
                                                                UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH,
                                                  .address = &shared,
                                                  .length = sizeof(shared)};
    ucp_objrdma_rdmo_client_params_t params = {.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER};
    ucp_objrdma_rdmo_client_h client;
    ucp_objrdma_rdmo_queue_h queue; /* writers that run at the same time need one each */
    ucp_objrdma_rdmo_key_h key;

    shared.end = (uintptr_t)shared.text;
    check(ucp_objrdma_rdmo_worker_create(&here, &params.worker));
    check(ucp_objrdma_rdmo_client_create(&params, &client));
    check(ucp_objrdma_rdmo_key_create(client, &region, &key));
    check(ucp_objrdma_rdmo_queue_create(client, &queue));
    printf("./shared_log %s %" PRIuPTR " %" PRIu64 "\n", ucp_objrdma_rdmo_queue_ticket(queue),
           (uintptr_t)&shared.end, ucp_objrdma_rdmo_key_id(key));

    /* All that lies below the pointer is whole records. */
    for (const char *read = shared.text; fflush(stdout) == 0;) {
        if (ucp_objrdma_rdmo_worker_progress(params.worker) == 0) {
            thrd_sleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        }
        read += fwrite(read, 1, shared.end - (uintptr_t)read, stdout);
    }
}

static void append_lines(const char *ticket, uint64_t pointer, uint64_t key)
{
    const ucp_objrdma_rdmo_log_t log = {.pointer = pointer, .pointer_key = key, .data_key = key};
    ucp_objrdma_rdmo_initiator_h initiator;
    ucp_objrdma_rdmo_stream_h stream;
    struct pollfd input = {.fd = 0, .events = POLLIN};
    ucs_status_t status = UCS_OK;
    char line[4096];

    check(ucp_objrdma_rdmo_initiator_create(NULL, &initiator));
    check(ucp_objrdma_rdmo_stream_open(initiator, ticket, &stream));
    while ((status == UCS_OK) && (fgets(line, sizeof(line), stdin) != NULL)) {
        status = ucp_objrdma_rdmo_append(stream, &log, line, strlen(line), 0);
        /* Requests move only during calls, so flush before a wait for more input. */
        if ((status == UCS_OK) && (poll(&input, 1, 0) == 0)) {
            status = ucp_objrdma_rdmo_flush(stream, NULL);
        }
    }
    if (status == UCS_OK) {
        status = ucp_objrdma_rdmo_stream_close(stream, 0); /* flushes too */
    }
    ucp_objrdma_rdmo_initiator_destroy(initiator);
    check(status);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        own_log(argv[1]);
    } else if (argc == 4) {
        append_lines(argv[1], strtoull(argv[2], NULL, 0), strtoull(argv[3], NULL, 0));
    } else {
        fprintf(stderr, "usage: %s HOST:PORT\n       %s TICKET POINTER KEY\n", argv[0], argv[0]);
        return 2;
    }
    return EXIT_SUCCESS;
}
