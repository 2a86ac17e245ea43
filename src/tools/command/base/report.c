#include "base/report.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <ucs/debug/log_def.h>

#define ERASE_LINE "\r\033[K"

static bool has_status; /* under the lock of stderr */

void report_status(const char *line)
{
    flockfile(stderr);
    if (has_status || (line[0] != '\0')) {
        fprintf(stderr, ERASE_LINE "%s", line);
        fflush(stderr);
    }
    has_status = line[0] != '\0';
    funlockfile(stderr);
}

__attribute__((format(printf, 2, 0))) static void write_line(const char *source, const char *format,
                                                             va_list arguments)
{
    char line[8192];

    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the caller has started it */
    vsnprintf(line, sizeof(line), format, arguments);
    flockfile(stderr);
    report_status("");
    fprintf(stderr, "objrdma: %s", source);
    text_write(stderr, line);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void report(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
log_for_ucx(const char *file, unsigned line, const char *function, ucs_log_level_t level,
            const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level == UCS_LOG_LEVEL_FATAL) {
        return UCS_LOG_FUNC_RC_CONTINUE; /* UCX prints these to standard error, and aborts */
    }
    write_line("UCX: ", format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
}

void report_take_over_ucx_log(void)
{
    const char *file = getenv("UCX_LOG_FILE");

    if ((file == NULL) || (file[0] == '\0')) {
        ucs_log_push_handler(log_for_ucx);
    }
}

exit_code_t exit_code_of(ucp_objrdma_outcome_t outcome)
{
    switch (outcome) {
    case UCP_OBJRDMA_OUTCOME_DONE:
        return EXIT_DONE;
    case UCP_OBJRDMA_OUTCOME_NOT_FOUND:
        return EXIT_NOT_FOUND;
    case UCP_OBJRDMA_OUTCOME_DENIED:
        return EXIT_DENIED;
    case UCP_OBJRDMA_OUTCOME_BUSY:
    case UCP_OBJRDMA_OUTCOME_TIMED_OUT:
    case UCP_OBJRDMA_OUTCOME_UNREACHABLE:
        return EXIT_UNAVAILABLE;
    default:
        return EXIT_FAILED;
    }
}

const char *via_name(ucp_objrdma_via_t via)
{
    static const char *const names[] = {[UCP_OBJRDMA_VIA_RC] = "rc",
                                        [UCP_OBJRDMA_VIA_DC] = "dc",
                                        [UCP_OBJRDMA_VIA_RDMA] = "rdma",
                                        [UCP_OBJRDMA_VIA_HTTP] = "http",
                                        [UCP_OBJRDMA_VIA_MIXED] = "mixed"};

    return names[via];
}

void *allocated(void *memory)
{
    if (memory == NULL) {
        report("out of memory");
        exit(EXIT_FAILED);
    }
    return memory;
}
