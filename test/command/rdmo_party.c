/*
 * The two ends of a shared log with records of mixed sizes.
 *   rdmo_party client INITIATORS RECORDS [WORKER]
 *       Prints a line for each initiator, and checks the log as it grows, until SIGTERM.
 *   rdmo_party initiator NUMBER RECORDS PAUSE_US TICKET POINTER KEY
 */
#include "api/ucp_objrdma.h"

#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_INITIATORS = 8,
    LARGEST_RECORD = 300000, /* beyond the window that an initiator starts with */
    RECORDS_PER_FLUSH = 97
};

typedef struct {
    uint32_t initiator;
    uint32_t index;
} label_t;

static uint8_t record[LARGEST_RECORD];
static atomic_bool is_ending;

static void check(ucs_status_t status)
{
    if (status != UCS_OK) {
        errx(EXIT_FAILURE, "%s", ucp_objrdma_last_error());
    }
}

static uint64_t seed_of(label_t label)
{
    return ((((uint64_t)label.initiator << 32) + label.index + 1) * 0x9e3779b97f4a7c15) >> 16;
}

static size_t size_of(label_t label)
{
    const uint64_t seed = seed_of(label);

    if (label.index == 150) {
        return LARGEST_RECORD;
    }
    if (label.index % 400 == 20) {
        return UCP_OBJRDMA_RDMO_EAGER_MAX + 1 + seed % 60000;
    }
    return sizeof(label) +
           seed % ((label.index % 50 == 7) ? UCP_OBJRDMA_RDMO_EAGER_MAX - sizeof(label) : 256);
}

static size_t make_record(label_t label)
{
    const size_t size = size_of(label);
    const uint64_t seed = seed_of(label);

    memcpy(record, &label, sizeof(label));
    for (size_t i = sizeof(label); i < size; ++i) {
        record[i] = (uint8_t)((seed + i * 0x01010b) >> (i % 17));
    }
    return size;
}

/* Returns where the records that it has checked end. */
static const uint8_t *check_records(const uint8_t *at, const uint64_t *pointer, uint32_t *counts)
{
    const uint8_t *end = (const uint8_t *)(uintptr_t)__atomic_load_n(pointer, __ATOMIC_ACQUIRE);

    while (at < end) {
        label_t label;
        size_t size;

        memcpy(&label, at, sizeof(label));
        if ((label.initiator >= MOST_INITIATORS) || (label.index != counts[label.initiator]++)) {
            errx(EXIT_FAILURE, "record %u of %u is out of order", label.index, label.initiator);
        }
        size = make_record(label);
        if ((size > (size_t)(end - at)) || (memcmp(at, record, size) != 0)) {
            errx(EXIT_FAILURE, "record %u of %u is not whole", label.index, label.initiator);
        }
        at += size;
    }
    return at;
}

static void watch_log(const uint64_t *pointer, unsigned initiators)
{
    const uint8_t *at = (const uint8_t *)(pointer + 1);
    uint32_t counts[MOST_INITIATORS] = {0};

    for (bool is_last = false; !is_last; usleep(1000)) {
        is_last = is_ending;
        at = check_records(at, pointer, counts);
    }
    printf("records");
    for (unsigned i = 0; i < initiators; ++i) {
        printf(" %u", counts[i]);
    }
    printf("\n");
}

static void note_end(int number)
{
    (void)number;
    is_ending = true;
}

static void *run_worker(void *worker)
{
    ucp_objrdma_rdmo_worker_run(worker);
    return NULL;
}

/* The log has room for just these records. */
static void host_log(ucp_objrdma_rdmo_client_h client, unsigned initiators, unsigned records)
{
    ucp_objrdma_rdmo_key_params_t region = {.field_mask = UCP_OBJRDMA_RDMO_KEY_FIELD_ADDRESS |
                                                          UCP_OBJRDMA_RDMO_KEY_FIELD_LENGTH};
    size_t bytes[2] = {0}; /* eager, and by rendezvous */
    ucp_objrdma_rdmo_queue_h queue;
    ucp_objrdma_rdmo_key_h key;
    uint64_t *pointer;

    for (unsigned i = 0; i < initiators * records; ++i) {
        const size_t size = size_of((label_t){i / records, i % records});

        bytes[size > UCP_OBJRDMA_RDMO_EAGER_MAX] += size;
    }
    region.length = sizeof(*pointer) + bytes[0] + bytes[1];
    region.address = pointer = calloc(1, region.length);
    if (pointer == NULL) {
        err(EXIT_FAILURE, "no log");
    }
    *pointer = (uintptr_t)(pointer + 1);
    check(ucp_objrdma_rdmo_key_create(client, &region, &key));
    for (unsigned i = 0; i < initiators; ++i) {
        check(ucp_objrdma_rdmo_queue_create(client, &queue));
        printf("queue %s %" PRIuPTR " %" PRIu64 "\n", ucp_objrdma_rdmo_queue_ticket(queue),
               (uintptr_t)pointer, ucp_objrdma_rdmo_key_id(key));
    }
    printf("bytes %zu %zu\n", bytes[0], bytes[1]);
    fflush(stdout);

    watch_log(pointer, initiators);
    ucp_objrdma_rdmo_client_destroy(client);
    free(pointer);
}

static void be_client(unsigned initiators, unsigned records, const char *address)
{
    const ucp_objrdma_rdmo_worker_params_t here = {
        .field_mask = UCP_OBJRDMA_RDMO_WORKER_FIELD_LISTEN, .listen = "127.0.0.1:0"};
    ucp_objrdma_rdmo_client_params_t params = {.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_ADDRESS,
                                               .address = address,
                                               .secret = getenv("OBJRDMA_RDMO_SECRET")};
    ucp_objrdma_rdmo_client_h client;
    pthread_t thread = {0};

    signal(SIGTERM, note_end);
    if (address == NULL) {
        params.field_mask = UCP_OBJRDMA_RDMO_CLIENT_FIELD_WORKER;
        check(ucp_objrdma_rdmo_worker_create(&here, &params.worker));
        if (pthread_create(&thread, NULL, run_worker, params.worker) != 0) {
            errx(EXIT_FAILURE, "no thread");
        }
    }
    check(ucp_objrdma_rdmo_client_create(&params, &client));
    host_log(client, initiators, records);
    if (address == NULL) {
        ucp_objrdma_rdmo_worker_stop(params.worker);
        pthread_join(thread, NULL);
        ucp_objrdma_rdmo_worker_destroy(params.worker);
    }
}

typedef struct {
    unsigned flushes_started;
    unsigned flushes_ended;
    uint64_t confirmed;
    bool is_verbose;
} tally_t;

static void count_flush(const ucp_objrdma_rdmo_result_t *result, void *arg)
{
    tally_t *tally = arg;

    ++tally->flushes_ended;
    tally->confirmed += result->requests - result->failed;
    if ((result->status != UCS_OK) && !result->is_lost) {
        errx(EXIT_FAILURE, "%s", result->message);
    }
    if (tally->is_verbose) {
        printf("confirmed %" PRIu64 "\n", tally->confirmed);
        fflush(stdout);
    }
}

/* Waits for the file 'go', so that all initiators run at once. A lost stream gives status 5. */
static int be_initiator(char **words)
{
    const unsigned records = strtoul(words[1], NULL, 10), pause = strtoul(words[2], NULL, 10);
    const uint64_t key = strtoull(words[5], NULL, 10);
    const ucp_objrdma_rdmo_log_t log = {strtoull(words[4], NULL, 10), key, key};
    label_t label = {strtoul(words[0], NULL, 10), 0};
    ucp_objrdma_rdmo_initiator_h initiator;
    ucp_objrdma_rdmo_stream_h stream;
    ucs_status_t status = UCS_OK;
    tally_t tally = {.is_verbose = pause > 0};

    check(ucp_objrdma_rdmo_initiator_create(NULL, &initiator));
    check(ucp_objrdma_rdmo_stream_open(initiator, words[3], &stream));
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) != 0) {
        usleep(5000);
    }
    while ((label.index < records) && (status == UCS_OK)) {
        status = ucp_objrdma_rdmo_append(stream, &log, record, make_record(label), 0);
        if ((++label.index % RECORDS_PER_FLUSH == 0) && (status == UCS_OK)) {
            status = ucp_objrdma_rdmo_flush_nb(stream, count_flush, &tally, 0);
            tally.flushes_started += status == UCS_OK;
            usleep(pause);
            ucp_objrdma_rdmo_initiator_progress(initiator);
        }
    }
    status = ucp_objrdma_rdmo_stream_close(stream, 0);
    if (status != UCS_OK) {
        warnx("%s", ucp_objrdma_last_error());
    }
    ucp_objrdma_rdmo_initiator_destroy(initiator);
    if (tally.flushes_ended != tally.flushes_started) {
        errx(EXIT_FAILURE, "%u flushes had %u ends", tally.flushes_started, tally.flushes_ended);
    }
    return (status == UCS_OK) ? EXIT_SUCCESS : 5;
}

int main(int argc, char **argv)
{
    if ((argc == 8) && (strcmp(argv[1], "initiator") == 0)) {
        return be_initiator(argv + 2);
    }
    if ((argc < 4) || (strcmp(argv[1], "client") != 0) ||
        (strtoul(argv[2], NULL, 10) > MOST_INITIATORS)) {
        errx(2, "the top of rdmo_party.c has the usage");
    }
    be_client(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), argv[4]);
    return EXIT_SUCCESS;
}
