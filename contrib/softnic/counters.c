/* SPDX-License-Identifier: BSD-3-Clause */

#include "counters.h"

#include "settings.h"
#include "util.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

sn_counters_t sn_counters;

#define TOTAL_ROW(name)  {#name, &sn_counters.name},
#define GAUGE_ROWS(name) {#name, &sn_counters.name.value}, {"peak_" #name, &sn_counters.name.peak},

static const struct {
    const char *name;
    const int64_t *value;
} values[] = {SN_TOTALS(TOTAL_ROW) SN_GAUGES(GAUGE_ROWS)};

static const struct {
    const char *name;
    sn_gauge_t *gauge;
} gauges[] = {SN_GAUGES(TOTAL_ROW)};

static int64_t value_at(size_t row)
{
    return __atomic_load_n(values[row].value, __ATOMIC_RELAXED);
}

int64_t sn_counter_read(const char *name)
{
    for (size_t i = 0; i < SN_COUNT_OF(values); i++) {
        if (strcasecmp(values[i].name, name) == 0) {
            return value_at(i);
        }
    }
    sn_log("there is no counter '%s'", name);
    return -1;
}

void sn_counters_reset_peaks(void)
{
    for (size_t i = 0; i < SN_COUNT_OF(gauges); i++) {
        gauges[i].gauge->peak = gauges[i].gauge->value;
    }
}

void sn_counters_report_leaks(void)
{
    for (size_t i = 0; i < SN_COUNT_OF(gauges); i++) {
        if (gauges[i].gauge->value != 0) {
            sn_violation("%s is %" PRId64 " at exit", gauges[i].name, gauges[i].gauge->value);
        }
    }
}

void sn_counters_append_json(const char *path)
{
    enum {
        ROW_SIZE = 64
    };
    char line[(SN_COUNT_OF(values) + 2) * ROW_SIZE];
    int length = snprintf(line, ROW_SIZE, "{\"pid\": %d, \"profile\": \"%s\"", (int)getpid(),
                          sn_settings.profile->name);

    for (size_t i = 0; i < SN_COUNT_OF(values); i++) {
        length +=
            snprintf(line + length, ROW_SIZE, ", \"%s\": %" PRId64, values[i].name, value_at(i));
    }
    length += snprintf(line + length, ROW_SIZE, "}\n");

    /* One write, so that the lines of several processes do not mix. */
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0 || write(fd, line, length) != length) {
        sn_log("SOFTNIC_STATS: cannot append to %s: %m", path);
    }
    if (fd >= 0) {
        close(fd);
    }
}

void sn_violation(const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    sn_counters.violations++;
    sn_log("violation: %s", text);
}
