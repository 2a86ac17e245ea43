/* SPDX-License-Identifier: BSD-3-Clause */

#include "fabric.h"

#include "settings.h"
#include "util.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAGIC      UINT64_C(0x736f66746e696321)
#define ARENA_SIZE (4 * SN_GIB)
#define BIG_RING   (64 * SN_KIB) /* a multiple of every page size */
#define ARENA      sn_round_up(sizeof(sn_fabric_t), BIG_RING)
#define FILE_SIZE  (ARENA + ARENA_SIZE)

sn_fabric_t *sn_fabric;

static char directory[PATH_MAX + 32];

#define TABLE(member)                                                                              \
    {                                                                                              \
        offsetof(sn_fabric_t, member), sizeof(sn_fabric->member[0]),                               \
            SN_COUNT_OF(sn_fabric->member)                                                         \
    }

static const struct {
    size_t offset;
    size_t stride;
    size_t capacity;
} tables[SN_TABLES] = {
    [SN_TABLE_PROCESSES] = TABLE(processes),     [SN_TABLE_QPS] = TABLE(qps),
    [SN_TABLE_RECV_QUEUES] = TABLE(recv_queues), [SN_TABLE_CQS] = TABLE(cqs),
    [SN_TABLE_REGIONS] = TABLE(regions),         [SN_TABLE_CM_IDS] = TABLE(cm_ids),
    [SN_TABLE_CM_CHANNELS] = TABLE(cm_channels), [SN_TABLE_CM_EVENTS] = TABLE(cm_events),
};

static void init_mutex(pthread_mutex_t *mutex, int type)
{
    pthread_mutexattr_t attr;

    pthread_mutexattr_init(&attr);
    pthread_mutexattr_settype(&attr, type);
    pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attr);
    pthread_mutexattr_destroy(&attr);
}

void sn_shared_lock(pthread_mutex_t *mutex)
{
    /* Updates are ordered so that a holder's death costs at most the entry that it was making. */
    if (pthread_mutex_lock(mutex) == EOWNERDEAD) {
        pthread_mutex_consistent(mutex);
    }
}

/* Whoever can write to a fabric can make its processes copy memory, so it must be the user's. */
static void make_private_directory(const char *path, bool follow_link)
{
    struct stat status;

    if ((mkdir(path, 0700) != 0 && errno != EEXIST) ||
        (follow_link ? stat(path, &status) : lstat(path, &status)) != 0) {
        sn_fatal("cannot make the fabric %s: %m; set SOFTNIC_FABRIC to another directory", path);
    }
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH))) {
        sn_fatal("the fabric %s must be a directory that only you can write to; mend that, or set "
                 "SOFTNIC_FABRIC to another",
                 path);
    }
}

/* A container's /dev/shm is often so small that a ring would raise SIGBUS. */
static const char *default_parent(void)
{
    struct statvfs shm;

    if (statvfs("/dev/shm", &shm) == 0 && !(shm.f_flag & ST_RDONLY) &&
        (uint64_t)shm.f_blocks * shm.f_frsize >= SN_GIB / 2) {
        return "/dev/shm";
    }
    return "/tmp";
}

static void choose_directory(void)
{
    char root[PATH_MAX];

    if (sn_settings.fabric[0] != '\0') {
        make_private_directory(sn_settings.fabric, true);
        if (!realpath(sn_settings.fabric, root)) {
            sn_fatal("cannot resolve the fabric %s: %m", sn_settings.fabric);
        }
    } else {
        snprintf(root, sizeof(root), "%s/softnic-%u-%s", default_parent(), (unsigned)geteuid(),
                 sn_settings.profile->name);
        make_private_directory(root, false);
    }
    /* Builds whose layouts differ never meet. */
    snprintf(directory, sizeof(directory), "%s/v%d-%zx", root, SN_LAYOUT_VERSION,
             sizeof(sn_fabric_t));
    make_private_directory(directory, false);
}

static bool lock_file(int fd, int command, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET};
    int result;

    do {
        result = fcntl(fd, command, &lock);
    } while (result != 0 && errno == EINTR);
    return result == 0;
}

static void format(int fd, const char *path)
{
    if (ftruncate(fd, 0) != 0 || ftruncate(fd, (off_t)FILE_SIZE) != 0) {
        sn_fatal("cannot size %s: %m; set SOFTNIC_FABRIC to another directory", path);
    }
    init_mutex(&sn_fabric->lock, PTHREAD_MUTEX_RECURSIVE);
    for (int i = 0; i < SN_DEVICES; i++) {
        init_mutex(&sn_fabric->atomics_lock[i], PTHREAD_MUTEX_NORMAL);
    }
    sn_fabric->magic = MAGIC;
}

static bool is_formatted(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && (uint64_t)status.st_size == FILE_SIZE &&
           sn_fabric->magic == MAGIC;
}

void sn_fabric_open(void)
{
    char path[sizeof(directory) + 16];

    if (sn_fabric) {
        return;
    }
    choose_directory();
    snprintf(path, sizeof(path), "%s/tables", directory);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    void *memory =
        fd < 0 ? MAP_FAILED
               : mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
    if (memory == MAP_FAILED) {
        sn_fatal("cannot map %s: %m; check 'ulimit -v', or set SOFTNIC_FABRIC", path);
    }
    madvise(memory, FILE_SIZE, MADV_DONTDUMP);
    madvise(memory, FILE_SIZE, MADV_RANDOM); /* read-ahead would fill the holes */
    sn_fabric = memory;

    /*
     * Every user holds a read lock, which lasts as long as its mapping. So whoever gets the write
     * lock is alone, and wipes what earlier processes left.
     */
    for (int tries = 0; tries < 10; tries++) {
        if (lock_file(fd, F_OFD_SETLK, F_WRLCK)) {
            format(fd, path);
        }
        if (!lock_file(fd, F_OFD_SETLKW, F_RDLCK)) {
            sn_fatal("cannot lock %s: %m; set SOFTNIC_FABRIC to a local directory", path);
        }
        if (is_formatted(fd)) {
            close(fd);
            return;
        }
        lock_file(fd, F_OFD_SETLK, F_UNLCK);
        usleep(1000 + getpid() % 1000);
    }
    sn_fatal("%s is damaged and in use; remove it", path);
}

const char *sn_fabric_directory(void)
{
    return directory;
}

uint32_t sn_fabric_serial(void)
{
    uint32_t serial;

    do {
        serial = ++sn_fabric->serial;
    } while (serial == 0);
    return serial;
}

static sn_entry_t *entry_address(sn_table_t table, uint32_t index)
{
    return (sn_entry_t *)((char *)sn_fabric + tables[table].offset + tables[table].stride * index);
}

void *sn_entry_at(sn_table_t table, uint32_t index)
{
    return index != 0 && index <= sn_fabric->tables[table].highest ? entry_address(table, index)
                                                                   : NULL;
}

void *sn_entry_find(sn_table_t table, sn_ref_t ref)
{
    sn_entry_t *entry = sn_entry_at(table, ref.index);

    return entry && entry->owner != 0 && entry->generation == ref.generation ? entry : NULL;
}

void *sn_entry_next_owned(sn_table_t table, uint32_t owner, uint32_t after)
{
    sn_entry_t *entry;

    do {
        entry = sn_entry_at(table, ++after);
    } while (entry && entry->owner != owner);
    return entry;
}

static sn_entry_t *reset_entry(sn_table_t table, sn_entry_t *entry, uint32_t owner, void *local)
{
    memset(entry + 1, 0, tables[table].stride - sizeof(*entry));
    entry->generation++;
    entry->local = local;
    entry->owner = owner;
    return entry;
}

void *sn_entry_new(sn_table_t table, uint32_t owner, void *local)
{
    SN_FABRIC_SCOPE();
    sn_entry_t *entry = sn_entry_at(table, sn_fabric->tables[table].first_free);

    if (entry) {
        sn_fabric->tables[table].first_free = entry->next_free;
    } else {
        uint32_t index = sn_fabric->tables[table].highest + 1;
        if (index == tables[table].capacity) {
            return NULL;
        }
        entry = entry_address(table, index);
        init_mutex(&entry->lock, PTHREAD_MUTEX_NORMAL);
        entry->index = index;
        sn_fabric->tables[table].highest = index;
    }

    if (table == SN_TABLE_PROCESSES) {
        return reset_entry(table, entry, entry->index, local); /* its lock stands for its life */
    }
    /* An initiator with an old number may be looking at it. */
    sn_shared_lock(&entry->lock);
    reset_entry(table, entry, owner, local);
    pthread_mutex_unlock(&entry->lock);
    return entry;
}

void sn_entry_free(sn_table_t table, sn_entry_t *entry)
{
    SN_FABRIC_SCOPE();

    entry->next_free = sn_fabric->tables[table].first_free;
    entry->owner = 0;
    sn_fabric->tables[table].first_free = entry->index;
}

/* Rings come in powers of two. A free one starts with the offset of the next. */
static unsigned ring_class(uint64_t size)
{
    return size <= 256 ? 8 : 64 - __builtin_clzll(size - 1);
}

bool sn_ring_new(uint64_t size, sn_ring_t *ring)
{
    SN_FABRIC_SCOPE();

    if (size > ARENA_SIZE) {
        return false;
    }
    uint64_t *free_list = &sn_fabric->free_rings[ring_class(size)];
    sn_ring_t found = {*free_list, UINT64_C(1) << ring_class(size)};

    if (found.offset != 0) {
        *free_list = *(uint64_t *)sn_ring_memory(&found);
    } else {
        uint64_t start = sn_round_up(sn_fabric->arena_used, sn_min(found.size, BIG_RING));
        if (start + found.size > ARENA_SIZE) {
            return false;
        }
        sn_fabric->arena_used = start + found.size;
        found.offset = ARENA + start;
    }
    atomic_signal_fence(memory_order_seq_cst);
    *ring = found;
    return true;
}

void sn_ring_free(sn_ring_t *ring)
{
    SN_FABRIC_SCOPE();
    sn_ring_t freed = *ring;

    if (freed.size == 0) {
        return;
    }
    ring->size = 0;
    if (freed.size >= BIG_RING) {
        /* Not through libc, where UCX's memory hooks would run under our locks. */
        syscall(SYS_madvise, sn_ring_memory(&freed), freed.size, MADV_REMOVE);
    }
    uint64_t *free_list = &sn_fabric->free_rings[ring_class(freed.size)];
    *(uint64_t *)sn_ring_memory(&freed) = *free_list;
    atomic_signal_fence(memory_order_seq_cst);
    *free_list = freed.offset;
}
