/* objrdma bench rdmo */
#ifndef OBJRDMA_COMMAND_BENCH_RDMO_H
#define OBJRDMA_COMMAND_BENCH_RDMO_H

#include "base/options.h"

exit_code_t bench_rdmo_main(int argc, char **argv);

#endif
