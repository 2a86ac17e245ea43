/*
 * An object's metadata, in extended attributes. They count only while the file has the size and
 * time that they record, so a file may be edited by hand, and a file system may lack them.
 */
#include "store/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>

#define ATTRIBUTE "user.objrdma"

typedef struct {
    char text[128];
    size_t length;
} record_t;

static int64_t nanoseconds_of(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec);
}

stamp_t metadata_stamp(const struct stat *status)
{
    stamp_t stamp;

    stamp.length = snprintf(stamp.text, sizeof(stamp.text), "size=%jd mtime=%" PRId64,
                            (intmax_t)status->st_size, nanoseconds_of(status));
    return stamp;
}

/* The record up to its checksum. */
static record_t stamp_of(const struct stat *status)
{
    record_t stamp;

    stamp.length =
        snprintf(stamp.text, sizeof(stamp.text), "%s crc32c=", metadata_stamp(status).text);
    return stamp;
}

static void describe(const struct stat *status, info_t *info)
{
    const uint64_t odd = 0x9e3779b97f4a7c15; /* spreads each number over all the bits */

    info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_SIZE | UCP_OBJRDMA_OBJECT_INFO_FIELD_VERSION |
                        UCP_OBJRDMA_OBJECT_INFO_FIELD_MODIFIED;
    info->size = status->st_size;
    info->modified = nanoseconds_of(status);
    info->version = (status->st_ino * odd + info->size) * odd + info->modified;
}

void metadata_read(int fd, const struct stat *status, info_t *info)
{
    const record_t stamp = stamp_of(status);
    char text[256] = "";

    describe(status, info);
    if ((fd >= 0) && (fgetxattr(fd, ATTRIBUTE, text, sizeof(text) - 1) > 0) &&
        (strncmp(text, stamp.text, stamp.length) == 0) &&
        (strspn(text + stamp.length, "0123456789abcdef") == 8)) {
        info->field_mask |= UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C;
        info->crc32c = strtoul(text + stamp.length, NULL, 16);
    }
}

int metadata_write(int fd, info_t *info)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    struct stat status;

    /* The kernel's own time is too coarse to tell two versions in one reused inode apart. */
    clock_gettime(CLOCK_REALTIME, &times[1]);
    (void)futimens(fd, times);
    if (fstat(fd, &status) != 0) {
        return -1;
    }
    describe(&status, info);

    if (info->field_mask & UCP_OBJRDMA_OBJECT_INFO_FIELD_CRC32C) {
        record_t record = stamp_of(&status);

        record.length += snprintf(record.text + record.length, sizeof(record.text) - record.length,
                                  "%08" PRIx32, info->crc32c);
        /* Without it the object is like a file that was placed by hand. */
        (void)fsetxattr(fd, ATTRIBUTE, record.text, record.length, 0);
    }
    return 0;
}

bool metadata_is_same_content(const struct stat *first, const struct stat *second)
{
    return (first->st_size == second->st_size) && (nanoseconds_of(first) == nanoseconds_of(second));
}
