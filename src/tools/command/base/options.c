#include "base/options.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const subcommand_t *subcommand_find(const subcommand_t *table, const char *name)
{
    for (; table->name != NULL; ++table) {
        if (strcmp(table->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

void options_parse(const struct argp *parser, int argc, char **argv, void *input)
{
    argp_err_exit_status = EXIT_USAGE;
    if (argp_parse(parser, argc, argv, ARGP_IN_ORDER, NULL, input) != 0) {
        exit(EXIT_USAGE);
    }
}

void options_refuse(const struct argp_state *state, const char *format, ...)
{
    char message[4096];
    va_list arguments;

    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): started on the line above */
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    report("%s (try '%s --help')", message, state->name);
    exit(EXIT_USAGE);
}

unsigned options_count(const struct argp_state *state, const char *option, const char *value,
                       unsigned most)
{
    char *end;
    const long long count = strtoll(value, &end, 10);

    if ((*end != '\0') || (count < 1) || (count > most)) {
        options_refuse(state, "%s takes a number from 1 to %u, not '%s'", option, most, value);
    }
    return count;
}
