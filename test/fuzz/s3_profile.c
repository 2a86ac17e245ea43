/* AWS's profile files, as the command reads them. */
#include "s3_rule.h"

#include "aws/profile_file.h"
#include "base/report.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static unsigned reports;

void report(const char *format, ...)
{
    (void)format;
    ++reports;
}

void *allocated(void *memory)
{
    RULE(memory != NULL);
    return memory;
}

static bool check_setting(const profile_setting_t *setting, void *arg)
{
    const char *const texts[] = {setting->profile, setting->group, setting->name, setting->value};

    (void)arg;
    for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); ++i) {
        RULE(strpbrk(texts[i], "\r\n") == NULL);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("profile", MFD_CLOEXEC);
    char path[32];

    RULE(write(fd, data, size) == (ssize_t)size);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    reports = 0;

    const bool is_read = profile_file_read(path, check_setting, NULL);

    RULE(reports == (is_read ? 0 : 1));
    close(fd);
    return 0;
}
