/* objrdma cp */
#ifndef OBJRDMA_COMMAND_CP_H
#define OBJRDMA_COMMAND_CP_H

#include "base/options.h"

exit_code_t cp_main(int argc, char **argv);

#endif
