/*
 * What S3 keeps beside an object. The notes go into an extended attribute, or where that does not
 * work, into a file that is named after the object's version. Either starts with the object's
 * stamp, and counts only while that is true.
 */
#include "store/private.h"

#include "base/beneath.h"
#include "base/report.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.objrdma.s3"

typedef struct {
    char path[sizeof(NOTES_DIRECTORY "/0123456789abcdef")];
} place_t;

static place_t place_of(const struct stat *status)
{
    info_t info = {0};
    place_t place;

    metadata_read(-1, status, &info);
    snprintf(place.path, sizeof(place.path), NOTES_DIRECTORY "/%016" PRIx64, info.version);
    return place;
}

static bool is_unlinked(int fd)
{
    struct stat status;

    return (fstat(fd, &status) == 0) && (status.st_nlink == 0);
}

/* Returns the length, or -1 with errno: ESTALE if the notes may have gone with their object. */
static ssize_t read_file(const store_t *store, const object_t *object, char *text, size_t size)
{
    const place_t place = place_of(&object->status);
    const int parent = beneath_open_parent(store->top, place.path, 0);

    if (parent < 0) {
        return (errno == ENOENT) ? 0 : -1;
    }

    const int fd = openat(parent, beneath_last_part(place.path),
                          O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close_keeping_errno(parent);
    if ((fd < 0) && (errno == ENOENT)) {
        if (!is_unlinked(object->fd)) {
            return 0;
        }
        errno = ESTALE;
    }
    if (fd < 0) {
        return -1;
    }

    const ssize_t length = read(fd, text, size);
    close_keeping_errno(fd);
    return length;
}

outcome_t store_read_notes(const call_t *call, void *object, char notes[GATEWAY_NOTES_MAX])
{
    const object_t *file = object;
    const stamp_t stamp = metadata_stamp(&file->status);
    char text[sizeof(stamp.text) + GATEWAY_NOTES_MAX];
    ssize_t length = fgetxattr(file->fd, ATTRIBUTE, text, sizeof(text) - 1);

    if ((length < 0) && ((errno == ENODATA) || (errno == EOPNOTSUPP) || (errno == ERANGE))) {
        length = read_file(call->arg, file, text, sizeof(text) - 1);
    }
    if (length < 0) {
        return (errno == ESTALE) ? store_refuse(call, UCP_OBJRDMA_OUTCOME_CHANGED,
                                                "the object was replaced while it was being opened")
                                 : store_fail(call, "read the object's metadata");
    }
    text[length] = '\0';

    const bool is_current = text_starts_with(text, stamp.text) && (text[stamp.length] == '\n');
    snprintf(notes, GATEWAY_NOTES_MAX, "%.*s", GATEWAY_NOTES_MAX - 1,
             is_current ? text + stamp.length + 1 : "");
    return UCP_OBJRDMA_OUTCOME_DONE;
}

static int write_file(const store_t *store, const struct stat *status, mode_t mode,
                      const char *text)
{
    const place_t place = place_of(status);
    const int parent = beneath_open_parent(store->top, place.path, BENEATH_CREATE);

    if (parent < 0) {
        return -1;
    }

    const int fd = openat(parent, beneath_last_part(place.path),
                          O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode & 0666);
    const bool is_written = (fd >= 0) && (dprintf(fd, "%s", text) > 0) && (fsync(fd) == 0) &&
                            (sync_directory(parent) == 0);
    if (fd >= 0) {
        close_keeping_errno(fd);
    }
    close_keeping_errno(parent);
    return is_written ? 0 : -1;
}

int notes_write(const store_t *store, int fd, mode_t mode, const char *notes)
{
    struct stat status;

    if (notes[0] == '\0') {
        return 0;
    }
    if (fstat(fd, &status) != 0) {
        return -1;
    }

    char *text = text_format("%s\n%s", metadata_stamp(&status).text, notes);
    const int result = (fsetxattr(fd, ATTRIBUTE, text, strlen(text), 0) == 0)
                           ? 0
                           : write_file(store, &status, mode, text);
    free(text);
    return result;
}

void notes_forget(const store_t *store, const struct stat *status)
{
    const place_t place = place_of(status);
    const int error = errno;
    const int parent = (status->st_nlink > 1) ? -1 : beneath_open_parent(store->top, place.path, 0);

    if (parent >= 0) {
        unlinkat(parent, beneath_last_part(place.path), 0);
        close(parent);
    }
    errno = error;
}
