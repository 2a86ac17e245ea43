/* objrdma rdmo */
#ifndef OBJRDMA_COMMAND_RDMO_H
#define OBJRDMA_COMMAND_RDMO_H

#include "base/options.h"

exit_code_t rdmo_main(int argc, char **argv);

#endif
