/* How requests end, and the line of text that says why. */
#ifndef UCP_OBJRDMA_OUTCOME_H
#define UCP_OBJRDMA_OUTCOME_H

#include "api/object.h"
#include "base/error.h"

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

/* Keeps the first failure only. Control characters, which a peer may have sent, are escaped. */
void objrdma_fail(objrdma_failure_t *failure, ucp_objrdma_outcome_t outcome, const char *format,
                  ...) __attribute__((format(printf, 3, 4)));

ucs_status_t objrdma_outcome_status(ucp_objrdma_outcome_t outcome);

#endif
