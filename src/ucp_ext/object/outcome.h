/* How requests end, and the line of text that says why. */
#ifndef UCP_OBJRDMA_OUTCOME_H
#define UCP_OBJRDMA_OUTCOME_H

#include "api/object.h"
#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>

#define OBJRDMA_OUTCOME(name) UCP_OBJRDMA_OUTCOME_##name
#define OBJRDMA_OUTCOME_LAST  UCP_OBJRDMA_OUTCOME_BAD_MESSAGE

/* All zero while nothing has failed. */
typedef struct {
    ucp_objrdma_outcome_t outcome;
    char message[OBJRDMA_MESSAGE_MAX];
} objrdma_failure_t;

static inline bool objrdma_failed(const objrdma_failure_t *failure)
{
    return failure->outcome != OBJRDMA_OUTCOME(DONE);
}

/* Control characters, which a peer or a user may have sent, are escaped, by all three. */
void objrdma_format_escaped(char line[OBJRDMA_MESSAGE_MAX], const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

void objrdma_set_escaped_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Keeps the first failure only. */
void objrdma_fail(objrdma_failure_t *failure, ucp_objrdma_outcome_t outcome, const char *format,
                  ...) __attribute__((format(printf, 3, 4)));

ucs_status_t objrdma_outcome_status(ucp_objrdma_outcome_t outcome);

#endif
