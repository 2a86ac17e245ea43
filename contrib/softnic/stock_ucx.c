/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Stock UCX looks for a device's character file and reads GID types from sysfs. With
 * SOFTNIC_STOCK_UCX=y these wrappers of libc's calls make both appear.
 */
#include "address.h"
#include "device.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEVICE_FILES "/dev/infiniband/softnic"
#define SYSFS_FILES  "/sys/class/infiniband/softnic"

/* Under labels, because libc's headers may define these names as macros or inline functions. */
int sn_open(const char *path, int flags, ...) __asm__("open");
int sn_access(const char *path, int mode) __asm__("access");
int sn_stat(const char *path, struct stat *status) __asm__("stat");
int sn_xstat(int version, const char *path, struct stat *status) __asm__("__xstat");

static void *next_definition(void *_Atomic *cache, const char *name)
{
    if (!*cache) {
        *cache = dlsym(RTLD_NEXT, name);
    }
    return *cache;
}

static bool is_faked(const char *path, const char *prefix)
{
    if (!path || strncmp(path, prefix, strlen(prefix)) != 0) {
        return false;
    }
    SN_LOCK_SCOPE();
    return sn_self.process && sn_settings.stock_ucx;
}

static const char *redirect(const char *path)
{
    return is_faked(path, DEVICE_FILES) ? "/dev/null" : path;
}

int sn_access(const char *path, int mode)
{
    static void *_Atomic next;

    return ((int (*)(const char *, int))next_definition(&next, "access"))(redirect(path), mode);
}

int sn_stat(const char *path, struct stat *status)
{
    static void *_Atomic next;
    int (*real)(const char *, struct stat *) = next_definition(&next, "stat");

    return real ? real(redirect(path), status) : fstatat(AT_FDCWD, redirect(path), status, 0);
}

/* What stat() was before glibc 2.33. Newer ones hide it from dlsym. */
int sn_xstat(int version, const char *path, struct stat *status)
{
    static void *_Atomic next;
    int (*real)(int, const char *, struct stat *) = next_definition(&next, "__xstat");

    return real ? real(version, redirect(path), status) : sn_stat(path, status);
}

static int open_gid_attribute(const char *name)
{
    SN_LOCK_SCOPE();
    char attribute[8];
    char interface[IF_NAMESIZE] = "lo";
    char digits[2][4];
    uint64_t device;
    uint64_t index;

    if (sscanf(name, "%3[0-9]/ports/1/gid_attrs/%7[a-z]/%3[0-9]", digits[0], attribute,
               digits[1]) != 3 ||
        !sn_parse_number(digits[0], &device) || !sn_parse_number(digits[1], &index) ||
        device >= SN_DEVICES) {
        return sn_posix_result(ENOENT);
    }
    const sn_gid_t *gid = sn_gid_at((int)device, index);
    if (!gid) {
        return sn_posix_result(EINVAL);
    }
    if_indextoname(gid->ifindex, interface);
    const char *type = gid->type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2" : "IB/RoCE v1";
    int fd = memfd_create(attribute, MFD_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "%s\n", strcmp(attribute, "types") == 0 ? type : interface);
        lseek(fd, 0, SEEK_SET);
    }
    return fd;
}

int sn_open(const char *path, int flags, ...)
{
    static void *_Atomic next;
    mode_t mode = 0;

    if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) {
        va_list arguments;
        va_start(arguments, flags);
        mode = va_arg(arguments, mode_t);
        va_end(arguments);
    }
    if (is_faked(path, SYSFS_FILES)) {
        return open_gid_attribute(path + strlen(SYSFS_FILES));
    }
    return ((int (*)(const char *, int, ...))next_definition(&next, "open"))(path, flags, mode);
}
