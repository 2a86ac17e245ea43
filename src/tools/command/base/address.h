/* A ucx:// server's address, as the user gives it. */
#ifndef OBJRDMA_COMMAND_ADDRESS_H
#define OBJRDMA_COMMAND_ADDRESS_H

#include "base/options.h"

#define DEFAULT_PORT "18600"

/* Checks HOST[:PORT], and adds the default port. Ends the program if it is bad. Free the result. */
char *server_address_parse(const struct argp_state *state, const char *text);

#endif
