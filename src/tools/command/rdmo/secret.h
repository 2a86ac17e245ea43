/* The secret that admits clients to an RDMO worker. */
#ifndef OBJRDMA_COMMAND_RDMO_SECRET_H
#define OBJRDMA_COMMAND_RDMO_SECRET_H

#include "base/report.h"

#define SECRET_VARIABLE "OBJRDMA_RDMO_SECRET"

typedef struct {
    char text[UCP_OBJRDMA_KEY_MAX + sizeof("\r\n")];
} secret_t;

/* From the file's first line, or from the variable if `file` is NULL. Reports a failure. */
exit_code_t secret_load(const char *file, secret_t *secret);

#endif
