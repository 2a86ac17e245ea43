/* Exit codes, and messages on standard error. */
#ifndef OBJRDMA_COMMAND_REPORT_H
#define OBJRDMA_COMMAND_REPORT_H

#include "api/ucp_objrdma.h"

typedef enum {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NOT_FOUND = 3,
    EXIT_DENIED = 4,
    EXIT_UNAVAILABLE = 5 /* the server is unreachable, busy or silent: try again later */
} exit_code_t;

/* One line, in which no name can steer the terminal. It takes %m. */
void report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports, and evaluates to `code`. */
#define report_failure(code, ...) (report(__VA_ARGS__), (exit_code_t)(code))

/* UCX logs to standard output, where it would mix with objects and JSON. */
void report_take_over_ucx_log(void);

/* A line with no end on a terminal, which the next call or report replaces. "" clears it. */
void report_status(const char *line);

exit_code_t exit_code_of(ucp_objrdma_outcome_t outcome);

/* The first failure decides. */
static inline exit_code_t exit_code_join(exit_code_t first, exit_code_t second)
{
    return (first != EXIT_DONE) ? first : second;
}

/* "rc" or "dc"; for S3 "rdma", "http" or "mixed"; NULL if no byte had to move. */
const char *via_name(ucp_objrdma_via_t via);

/* Returns `memory`, or ends the program if that is NULL. */
void *allocated(void *memory) __attribute__((returns_nonnull));

#endif
