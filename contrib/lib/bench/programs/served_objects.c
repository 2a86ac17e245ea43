/*
 * Objects over ucx://, from a server that keeps one in memory.
 * usage: served_objects large   Prints the MiB/s of a 64 MiB get, and of ucp_get. They take turns.
 *        served_objects small   Prints softnic's counts per 4 KiB put and get, both sides together.
 */
#include "patterns.h"

#include "api/ucp_objrdma.h"
#include "softnic.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIB = 1 << 20,
    LARGE = 64 * MIB,
    SMALL = 4096,
    TURNS = 3,
    SMALL_COUNT = 100
};

typedef const ucp_objrdma_storage_call_t call_t;
typedef ucs_status_t (*operation_t)(ucp_objrdma_client_h, const ucp_objrdma_request_params_t *,
                                    ucp_objrdma_request_h *);

static size_t object_size;
static char *object; /* the server's, or the client's copy */
static uint32_t object_crc;
static ucp_objrdma_client_h client;
static ucp_objrdma_pin_h pin;

static ucp_objrdma_outcome_t open_object(call_t *call, ucp_objrdma_object_info_t *info,
                                         void **object_p)
{
    (void)call;
    info->field_mask = UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE | UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C;
    info->crc32c = object_crc;
    info->size = object_size;
    *object_p = object;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t read_object(call_t *call, void *bytes, uint64_t offset, void *buffer,
                                         size_t length)
{
    (void)call;
    memcpy(buffer, (const char *)bytes + offset, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t create_object(call_t *call, uint64_t size, void **upload_p)
{
    (void)call;
    *upload_p = object;
    return size == object_size ? UCP_OBJRDMA_OUTCOME_DONE : UCP_OBJRDMA_OUTCOME_NO_SPACE;
}

static ucp_objrdma_outcome_t write_object(call_t *call, void *bytes, uint64_t offset,
                                          const void *buffer, size_t length)
{
    (void)call;
    memcpy((char *)bytes + offset, buffer, length);
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static ucp_objrdma_outcome_t commit_object(call_t *call, void *bytes,
                                           ucp_objrdma_object_info_t *info)
{
    (void)call;
    (void)bytes;
    (void)info;
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static void let_go(call_t *call, void *bytes)
{
    (void)call;
    (void)bytes;
}

static void *run_server(void *server)
{
    CHECK(ucp_objrdma_server_run(server));
    return NULL;
}

static void start_server(const partner_t *partner)
{
    const ucp_objrdma_storage_t storage = {
        .field_mask = UCP_OBJRDMA_STORAGE_FIELD_READ | UCP_OBJRDMA_STORAGE_FIELD_WRITE,
        .open = open_object,
        .read = read_object,
        .close = let_go,
        .create = create_object,
        .write = write_object,
        .commit = commit_object,
        .abort = let_go,
    };
    const ucp_objrdma_server_params_t params = {
        .field_mask = UCP_OBJRDMA_SERVER_FIELD_LISTEN | UCP_OBJRDMA_SERVER_FIELD_STORAGE |
                      UCP_OBJRDMA_SERVER_FIELD_FLAGS,
        .listen = "127.0.0.1:0",
        .storage = &storage,
        .flags = UCP_OBJRDMA_SERVER_FLAG_ANONYMOUS,
    };
    ucp_objrdma_server_h server;
    pthread_t thread;

    memset(object, 'o', object_size);
    object_crc = ucp_objrdma_crc32c(0, object, object_size);
    CHECK(ucp_objrdma_server_create(&params, &server));
    require(pthread_create(&thread, NULL, run_server, server) == 0, "pthread_create");

    const char *address = ucp_objrdma_server_address(server);
    free(partner_exchange(partner, address, strlen(address) + 1));
}

static void start_client(const partner_t *partner)
{
    char *address = partner_exchange(partner, "", 1);
    const ucp_objrdma_client_params_t params = {.field_mask = UCP_OBJRDMA_CLIENT_FIELD_SERVER,
                                                .server = address};
    const ucp_objrdma_window_params_t memory = {
        .field_mask = UCP_OBJRDMA_WINDOW_FIELD_ADDRESS | UCP_OBJRDMA_WINDOW_FIELD_LENGTH |
                      UCP_OBJRDMA_WINDOW_FIELD_ACCESS,
        .address = object,
        .length = object_size,
        .access = UCP_OBJRDMA_ACCESS_READ | UCP_OBJRDMA_ACCESS_WRITE,
    };

    CHECK(ucp_objrdma_client_create(&params, &client));
    CHECK(ucp_objrdma_client_pin(client, &memory, &pin));
    free(address);
}

/* The server's process sleeps here, and leaves the processors to the server. */
static void request(const partner_t *partner, operation_t operation, unsigned count)
{
    const ucp_objrdma_request_params_t params = {
        .field_mask = UCP_OBJRDMA_REQUEST_FIELD_BUCKET | UCP_OBJRDMA_REQUEST_FIELD_KEY |
                      UCP_OBJRDMA_REQUEST_FIELD_PIN,
        .bucket = "bench",
        .key = "object",
        .pin = pin,
        .length = object_size,
    };

    while (!partner->is_child && count-- > 0) {
        ucp_objrdma_request_h started;

        /* Then the checksum shows any piece that did not come. */
        for (size_t at = 0; operation == ucp_objrdma_object_get && at < object_size;
             at += MIB / 4) {
            object[at] = 0;
        }
        CHECK(operation(client, &params, &started));
        CHECK(ucp_objrdma_request_wait(started));
        ucp_objrdma_request_free(started);
        require(object[0] == 'o' && object[object_size - 1] == 'o', "checking the bytes");
    }
    free(partner_exchange(partner, "", 1));
}

static void compare_large(const partner_t *partner)
{
    static contender_t plain;
    double object_seconds = 0;
    double plain_seconds = 0;

    contender_open(&plain, partner, MIB);
    for (unsigned turn = 0; turn < TURNS; ++turn) {
        const double start = now();
        request(partner, ucp_objrdma_object_get, 1);
        const double middle = now();
        pattern_named("ucp_get_bw")->run(&plain, MIB, LARGE / MIB);
        side_meet(&plain.side);
        object_seconds += middle - start;
        plain_seconds += now() - middle;
    }
    if (!partner->is_child) {
        const double mebibytes = (double)TURNS * LARGE / MIB;

        printf("%f %f\n", mebibytes / object_seconds, mebibytes / plain_seconds);
    }
}

static void count_small(const partner_t *partner, const char *name, operation_t operation)
{
    const softnic_control_t *nic = softnic_find();

    require(nic != NULL, "finding softnic");
    request(partner, operation, 1);

    double counts[] = {(double)-nic->counter("sends"),
                       (double)(-nic->counter("rdma_reads") - nic->counter("rdma_writes"))};
    free(partner_exchange(partner, "", 1));
    request(partner, operation, SMALL_COUNT);
    counts[0] += (double)nic->counter("sends");
    counts[1] += (double)(nic->counter("rdma_reads") + nic->counter("rdma_writes"));

    double *theirs = partner_exchange(partner, counts, sizeof(counts));
    if (!partner->is_child) {
        printf("%s %g %g %g\n", name, counts[0] / SMALL_COUNT,
               (counts[1] + theirs[1]) / SMALL_COUNT, theirs[0] / SMALL_COUNT);
    }
    free(theirs);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: served_objects large|small");
    const partner_t partner = partner_start(false);

    object_size = strcmp(argv[1], "large") == 0 ? LARGE : SMALL;
    object = calloc(1, object_size);
    require(object != NULL, "calloc");
    (partner.is_child ? start_server : start_client)(&partner);
    request(&partner, ucp_objrdma_object_get, 1);

    if (object_size == LARGE) {
        compare_large(&partner);
    } else {
        count_small(&partner, "get", ucp_objrdma_object_get);
        count_small(&partner, "put", ucp_objrdma_object_put);
    }
    partner_finish(&partner);
}
