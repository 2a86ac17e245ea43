#ifndef OBJRDMA_COMPLETION_H
#define OBJRDMA_COMPLETION_H

#include <uct/api/uct.h>

/* Counts one operation off a user's completion, which may be NULL. */
static inline void objrdma_complete(uct_completion_t *completion, ucs_status_t status)
{
    if (completion != NULL) {
        uct_completion_update_status(completion, status);
        if (--completion->count == 0) {
            completion->func(completion);
        }
    }
}

#endif
