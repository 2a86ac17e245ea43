/* The subcommands that are one file each. The others have a header in their folder. */
#ifndef OBJRDMA_COMMAND_SUBCOMMANDS_H
#define OBJRDMA_COMMAND_SUBCOMMANDS_H

#include "base/options.h"

exit_code_t env_main(int argc, char **argv);
exit_code_t ls_main(int argc, char **argv);
exit_code_t rm_main(int argc, char **argv);
exit_code_t token_main(int argc, char **argv);

#endif
