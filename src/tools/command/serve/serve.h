/* objrdma serve */
#ifndef OBJRDMA_COMMAND_SERVE_H
#define OBJRDMA_COMMAND_SERVE_H

#include "base/options.h"

exit_code_t serve_main(int argc, char **argv);

#endif
