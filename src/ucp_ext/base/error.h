/* The message behind ucp_objrdma_last_error, and the checks that every public call shares. */
#ifndef UCP_OBJRDMA_ERROR_H
#define UCP_OBJRDMA_ERROR_H

#include "api/base.h"

#define OBJRDMA_MESSAGE_MAX 512

void objrdma_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the calling thread's message and evaluates to `status`. */
#define objrdma_error(status, ...) (objrdma_set_error(__VA_ARGS__), (ucs_status_t)(status))

/* Refuses mask bits above `last`, and missing `required` ones. `what` names the structure. */
ucs_status_t objrdma_check_fields(const char *what, uint64_t mask, uint64_t last,
                                  uint64_t required);

/* Sets a member of a caller's attributes, if its bit is in their mask. */
#define OBJRDMA_FILL(attr, bit, member, value)                                                     \
    do {                                                                                           \
        if ((attr)->field_mask & (bit)) {                                                          \
            (attr)->member = (value);                                                              \
        }                                                                                          \
    } while (0)

/* Seconds on the monotonic clock. It is the default ucp_objrdma_clock_t. */
double objrdma_monotonic_clock(void *unused);

#endif
