/* objrdma doctor */
#ifndef OBJRDMA_COMMAND_DOCTOR_H
#define OBJRDMA_COMMAND_DOCTOR_H

#include "base/options.h"

exit_code_t doctor_main(int argc, char **argv);

#endif
