/* SPDX-License-Identifier: BSD-3-Clause */

#include "fifo.h"

#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef char path_t[PATH_MAX + 64];

/* Given up for a moment when the process has no descriptor left, so that no event is lost. */
static int spare_fd = -1;

static void directory_path(uint32_t owner, path_t path)
{
    snprintf(path, sizeof(path_t), "%s/%u", sn_fabric_directory(), owner);
}

static void fifo_path(sn_fifo_name_t name, path_t path)
{
    snprintf(path, sizeof(path_t), "%s/%u/%u", sn_fabric_directory(), name.owner, name.serial);
}

static void keep_spare_fd(void)
{
    if (spare_fd < 0) {
        spare_fd = open("/", O_PATH | O_CLOEXEC);
    }
}

void sn_fifo_directory_clear(uint32_t owner)
{
    path_t path;

    directory_path(owner, path);
    DIR *directory = opendir(path);
    if (!directory) {
        return;
    }
    for (struct dirent *file; (file = readdir(directory));) {
        if (file->d_name[0] != '.') {
            unlinkat(dirfd(directory), file->d_name, 0);
        }
    }
    closedir(directory);
}

void sn_fifo_directory_prepare(void)
{
    path_t path;

    directory_path(sn_self.index, path);
    if (mkdir(path, 0700) != 0 && errno != EEXIST) {
        sn_fatal("cannot make %s: %m", path);
    }
    sn_fifo_directory_clear(sn_self.index);
    keep_spare_fd();
}

int sn_fifo_create(sn_fifo_t *fifo)
{
    path_t path;

    fifo->name = (sn_fifo_name_t){sn_self.index, sn_fabric_serial()};
    fifo_path(fifo->name, path);
    if (mkfifo(path, 0600) != 0) {
        return errno;
    }
    /* Open for writing too, or it would report a hang-up between two posts. */
    fifo->fd = open(path, O_RDWR | O_CLOEXEC);
    if (fifo->fd < 0) {
        int error = errno;
        unlink(path);
        return error;
    }
    return 0;
}

void sn_fifo_destroy(sn_fifo_t *fifo)
{
    path_t path;

    fifo_path(fifo->name, path);
    unlink(path);
    close(fifo->fd);
}

void sn_fifo_post(sn_fifo_name_t name, sn_notice_t notice)
{
    /* Open for reading too, or the owner's death could raise SIGPIPE. */
    const int flags = O_RDWR | O_NONBLOCK | O_CLOEXEC;
    int saved_errno = errno;
    path_t path;

    if (name.serial == 0) {
        return;
    }
    fifo_path(name, path);
    int fd = open(path, flags);
    if (fd < 0 && errno == EMFILE && spare_fd >= 0) {
        close(spare_fd);
        spare_fd = -1;
        fd = open(path, flags);
    }
    if ((fd < 0 && errno != ENOENT) || (fd >= 0 && write(fd, &notice, sizeof(notice)) < 0)) {
        sn_log("an event is lost: cannot write to %s: %m", path);
    }
    if (fd >= 0) {
        close(fd);
    }
    keep_spare_fd();
    errno = saved_errno;
}

/* The process lock keeps other readers out, so this many reads cannot block. */
static size_t waiting_notices(const sn_fifo_t *fifo)
{
    int bytes = 0;

    return ioctl(fifo->fd, FIONREAD, &bytes) == 0 ? bytes / sizeof(sn_notice_t) : 0;
}

static bool read_notice(const sn_fifo_t *fifo, sn_notice_t *notice)
{
    return read(fifo->fd, notice, sizeof(*notice)) == sizeof(*notice);
}

bool sn_fifo_take(const sn_fifo_t *fifo, sn_notice_t *notice, void **local)
{
    while (waiting_notices(fifo) > 0 && read_notice(fifo, notice)) {
        const sn_entry_t *entry = sn_entry_at(notice->table, notice->index);

        if (!entry ||
            (entry->owner == sn_self.index && (uint16_t)entry->generation == notice->generation)) {
            *local = entry ? entry->local : NULL;
            return true;
        }
    }
    return false;
}

void sn_fifo_forget(const sn_fifo_t *fifo, sn_table_t table, const sn_entry_t *entry)
{
    sn_notice_t notice;

    for (size_t left = waiting_notices(fifo); left > 0 && read_notice(fifo, &notice); left--) {
        if (notice.table != table || notice.index != entry->index) {
            sn_fifo_post(fifo->name, notice);
        }
    }
}

int sn_fifo_wait(int fd)
{
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    int flags = fcntl(fd, F_GETFL);

    if (flags < 0) {
        return errno;
    }
    if (flags & O_NONBLOCK) {
        return EAGAIN;
    }
    return poll(&readable, 1, -1) < 0 && errno != EINTR ? errno : 0;
}
