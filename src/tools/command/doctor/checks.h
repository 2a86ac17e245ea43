/* The doctor's checks, and what they find. */
#ifndef OBJRDMA_COMMAND_CHECKS_H
#define OBJRDMA_COMMAND_CHECKS_H

#include "base/json.h"
#include "client/location.h"

typedef enum {
    VERDICT_OK,
    VERDICT_NOTE, /* something optional is absent */
    VERDICT_WARNING,
    VERDICT_FAILED
} verdict_t;

typedef struct {
    json_t *checks; /* NULL to print each at once */
    bool has_failed;
} findings_t;

/* `mend` says what to do about it; NULL if nothing needs doing. */
void findings_add(findings_t *findings, const char *check, verdict_t verdict, const char *mend,
                  const char *format, ...) __attribute__((format(printf, 5, 6)));

/* UCX, devices, addresses, DC and locked memory. Returns whether a transfer is worth trying. */
bool check_machine(findings_t *findings);

/* Moves bytes to a server and back; with NULL, to one in this process. */
void check_transfer(findings_t *findings, const location_t *server);

#endif
