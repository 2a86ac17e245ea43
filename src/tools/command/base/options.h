/* What the subcommands' option parsers share. */
#ifndef OBJRDMA_COMMAND_OPTIONS_H
#define OBJRDMA_COMMAND_OPTIONS_H

#include "base/report.h"

#include <argp.h>
#include <stdbool.h>

/* Keys that are no characters have no short form. */
enum {
    OPTION_JSON = 0x100,
    OPTION_FIRST_OWN
};

/* A subcommand's argv[0] is the whole name, such as "objrdma cp". */
typedef struct {
    const char *name;
    exit_code_t (*run)(int argc, char **argv);
} subcommand_t;

/* `table` ends with a NULL name. */
const subcommand_t *subcommand_find(const subcommand_t *table, const char *name);

/* Ends the program for --help, --version and any mistake. */
void options_parse(const struct argp *parser, int argc, char **argv, void *input);

_Noreturn void options_refuse(const struct argp_state *state, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* An option's value from 1 to `most`. */
unsigned options_count(const struct argp_state *state, const char *option, const char *value,
                       unsigned most);

#endif
