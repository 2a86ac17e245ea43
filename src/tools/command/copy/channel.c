#include "copy/channel.h"

#include "base/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIPE_SIZE (1 << 20)

/* The same pipe with flags of its own, or -1. */
static int reopen_pipe(int fd, bool is_sink)
{
    char path[32];

    (void)fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    /* A reader that comes after a named pipe's last writer is never told of the end by poll. */
    return is_sink ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

channel_t channel_open(int fd, bool is_sink)
{
    struct stat status;

    if (fstat(fd, &status) != 0) {
        return (channel_t){.fd = fd};
    }

    const int own = S_ISFIFO(status.st_mode) ? reopen_pipe(fd, is_sink) : -1;
    if (own >= 0) {
        close(fd);
        return (channel_t){.fd = own};
    }
    return (channel_t){
        .fd = fd, .may_block = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(fd)};
}

void channel_close(channel_t *channel)
{
    if (channel->fd >= 0) {
        close(channel->fd);
        channel->fd = -1;
    }
}

enum {
    WRITE_BACK_SIZE = 256 * 1024
};

static bool is_ready(const channel_t *channel, short event)
{
    struct pollfd wanted = {.fd = channel->fd, .events = event};

    return !channel->may_block || (poll(&wanted, 1, 0) > 0);
}

static ucs_status_t count(channel_t *channel, ssize_t result, size_t *done_p)
{
    if (result >= 0) {
        *done_p = result;
        return UCS_OK;
    }
    if ((errno == EAGAIN) || (errno == EINTR)) {
        return UCS_ERR_NO_PROGRESS;
    }
    channel->error = errno;
    return UCS_ERR_IO_ERROR;
}

static ucs_status_t read_some(void *arg, void *buffer, size_t length, size_t *done_p)
{
    channel_t *channel = arg;

    if (!is_ready(channel, POLLIN)) {
        return UCS_ERR_NO_PROGRESS;
    }

    /* The signal that interrupts us also kills a pipeline's producer: its end is not the data's. */
    const ssize_t result = read(channel->fd, buffer, length);
    return is_interrupted() ? UCS_ERR_NO_PROGRESS : count(channel, result, done_p);
}

static ucs_status_t write_some(void *arg, void *buffer, size_t length, size_t *done_p)
{
    channel_t *channel = arg;
    const size_t piece = (channel->may_block && (length > PIPE_BUF)) ? PIPE_BUF : length;

    /* Else the final fsync could hold up the other transfers past the server's timeout. */
    if (piece >= WRITE_BACK_SIZE) {
        (void)sync_file_range(channel->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return is_ready(channel, POLLOUT) ? count(channel, write(channel->fd, buffer, piece), done_p)
                                      : UCS_ERR_NO_PROGRESS;
}

static void attach(channel_t *channel, ucp_objrdma_stream_t stream,
                   ucp_objrdma_request_params_t *params)
{
    params->field_mask |= UCP_OBJRDMA_REQUEST_FIELD_STREAM | UCP_OBJRDMA_REQUEST_FIELD_STREAM_FD;
    params->stream = stream;
    params->stream_arg = channel;
    params->stream_fd = channel->fd;
}

void channel_feed(channel_t *channel, ucp_objrdma_request_params_t *params)
{
    const off_t position = lseek(channel->fd, 0, SEEK_CUR);
    struct stat status;

    attach(channel, read_some, params);
    /* The files of /proc and /sys, which have no blocks, give a size that is not theirs. */
    if ((position >= 0) && (fstat(channel->fd, &status) == 0) && S_ISREG(status.st_mode) &&
        (status.st_size >= position) && ((status.st_blocks > 0) || (status.st_size > 65536))) {
        params->field_mask |= UCP_OBJRDMA_REQUEST_FIELD_SIZE;
        params->size = status.st_size - position;
    }
}

void channel_drain(channel_t *channel, ucp_objrdma_request_params_t *params)
{
    attach(channel, write_some, params);
}
