/* The subcommands' entry points. */
#ifndef OBJRDMA_COMMAND_SUBCOMMANDS_H
#define OBJRDMA_COMMAND_SUBCOMMANDS_H

#include "base/options.h"

exit_code_t bench_main(int argc, char **argv);
exit_code_t bench_rdmo_main(int argc, char **argv);
exit_code_t cp_main(int argc, char **argv);
exit_code_t doctor_main(int argc, char **argv);
exit_code_t env_main(int argc, char **argv);
exit_code_t ls_main(int argc, char **argv);
exit_code_t rdmo_main(int argc, char **argv);
exit_code_t rm_main(int argc, char **argv);
exit_code_t serve_main(int argc, char **argv);
exit_code_t token_main(int argc, char **argv);

#endif
