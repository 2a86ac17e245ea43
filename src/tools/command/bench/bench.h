/* objrdma bench */
#ifndef OBJRDMA_COMMAND_BENCH_H
#define OBJRDMA_COMMAND_BENCH_H

#include "base/options.h"

exit_code_t bench_main(int argc, char **argv);

#endif
