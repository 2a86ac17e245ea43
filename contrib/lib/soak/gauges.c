#include "gauges.h"

#include "board.h"
#include "softnic.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Atomic int64_t open_handles;

const char *const gauge_names[GAUGES] = {
    [GAUGE_DESCRIPTORS] = "descriptors",
    [GAUGE_THREADS] = "threads",
    [GAUGE_HEAP] = "heap_kib",
    [GAUGE_RESIDENT] = "resident_kib",
    [GAUGE_HANDLES] = "storage_handles",
    [GAUGE_CONTEXTS] = "contexts",
    [GAUGE_PDS] = "pds",
    [GAUGE_MRS] = "mrs",
    [GAUGE_PARKED_KEYS] = "moved_mrs",
    [GAUGE_CQS] = "cqs",
    [GAUGE_SRQS] = "srqs",
    [GAUGE_RC_QPS] = "rc_qps",
    [GAUGE_DCIS] = "dcis",
    [GAUGE_DCTS] = "dcts",
    [GAUGE_AHS] = "ahs",
    [GAUGE_CM_IDS] = "cm_ids",
    [GAUGE_RESERVED_QPNS] = "live_reserved_qpns",
    [TOTAL_SEND_BYTES] = "send_bytes",
    [TOTAL_WRITE_BYTES] = "rdma_write_bytes",
    [TOTAL_READ_BYTES] = "rdma_read_bytes",
};

/* Sanitizers replace malloc, and then have this. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    int64_t count = 0;

    require(directory != NULL, path);
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(directory);
    return count;
}

static int64_t anonymous_kib(void)
{
    static const char name[] = "RssAnon:";
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    int64_t kib = 0;

    require(status != NULL, "/proc/self/status");
    while (fgets(line, sizeof(line), status) != NULL) {
        if (strncmp(line, name, strlen(name)) == 0) {
            kib = strtol(line + strlen(name), NULL, 10);
        }
    }
    fclose(status);
    return kib;
}

static void read_memory(gauges_t *gauges)
{
    if (__sanitizer_get_current_allocated_bytes != NULL) {
        gauges->of[GAUGE_HEAP] = (int64_t)(__sanitizer_get_current_allocated_bytes() / KIB);
        gauges->of[GAUGE_RESIDENT] = 0; /* it would be mostly the sanitizer's */
        return;
    }
    malloc_trim(0);
    const struct mallinfo2 heap = mallinfo2();
    gauges->of[GAUGE_HEAP] = (int64_t)((heap.uordblks + heap.hblkhd) / KIB);
    gauges->of[GAUGE_RESIDENT] = anonymous_kib();
}

void gauges_read(gauges_t *gauges)
{
    const softnic_control_t *nic = softnic_find();

    for (gauge_t gauge = GAUGE_CONTEXTS; gauge < GAUGES; ++gauge) {
        gauges->of[gauge] = nic->counter(gauge_names[gauge]);
    }
    gauges->of[GAUGE_MRS] -= gauges->of[GAUGE_PARKED_KEYS];
    gauges->of[GAUGE_DESCRIPTORS] = count_entries("/proc/self/fd");
    gauges->of[GAUGE_THREADS] = count_entries("/proc/self/task");
#ifdef __SANITIZE_THREAD__
    /* The sanitizer starts a thread of its own with the first of ours. */
    gauges->of[GAUGE_THREADS] -= gauges->of[GAUGE_THREADS] > 1;
#endif
    gauges->of[GAUGE_HANDLES] = open_handles;
    read_memory(gauges);
}
