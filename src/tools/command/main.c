/* objrdma: serves and moves objects by RDMA. */
#include "subcommands.h"

#include "base/signals.h"
#include "base/text.h"
#include "bench/bench.h"
#include "copy/cp.h"
#include "doctor/doctor.h"
#include "rdmo/rdmo.h"
#include "serve/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

const char *argp_program_version = "objrdma " PACKAGE_VERSION;

static const subcommand_t subcommands[] = {{"serve", serve_main}, {"cp", cp_main},
                                           {"ls", ls_main},       {"rm", rm_main},
                                           {"token", token_main}, {"doctor", doctor_main},
                                           {"bench", bench_main}, {"rdmo", rdmo_main},
                                           {"env", env_main},     {NULL, NULL}};

typedef struct {
    const subcommand_t *subcommand;
    int position;
    bool wants_help;
} arguments_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    arguments_t *arguments = state->input;

    switch (key) {
    case ARGP_KEY_ARG:
        if (strcmp(value, "help") == 0) {
            arguments->wants_help = true;
            return 0;
        }
        arguments->subcommand = subcommand_find(subcommands, value);
        if (arguments->subcommand == NULL) {
            options_refuse(state, "there is no command '%s'", value);
        }
        arguments->position = state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        if (arguments->subcommand == NULL) {
            argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
        }
        return 0;
    case ARGP_KEY_NO_ARGS:
        options_refuse(state, "no command given");
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .parser = parse_option,
    .args_doc = "COMMAND [ARGUMENT...]",
    .doc = "Serve and move objects by RDMA.\n\n"
           "  serve    Serve a directory\n"
           "  cp       Copy to and from a server\n"
           "  ls       List buckets and objects\n"
           "  rm       Remove objects\n"
           "  rdmo     Append and scatter into other processes' memory\n"
           "  token    Decode an RDMA token\n"
           "  env      Print the exports that load the transport into UCX\n"
           "  doctor   Check this machine, and the way to a server\n"
           "  bench    Measure rates and latencies\v"
           "'objrdma COMMAND --help' has each one's options, and an example. With no RDMA adapter, "
           "put 'objrdma-run --soft --' before the command.\n\n"
           "Exit status: 0 done; 1 failed; 2 wrong usage; 3 no such object or file; 4 access "
           "denied; 5 the server is unreachable, busy or silent.\n\n"
           "Examples:\n  objrdma doctor\n  objrdma help cp"};

static void raise_limit(int resource)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

/* Else a socket could get the number of a closed stream, and '-' would mean that socket. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (fcntl(fd, F_GETFD) < 0) {
            (void)open("/dev/null", (fd == STDIN_FILENO) ? O_WRONLY : O_RDONLY); /* any use fails */
        }
    }
}

/* UCX's constructor takes SIGHUP for its debug log, so what nohup asked for is read before that. */
static struct sigaction inherited_hang_up;

/*
 * It also logs to standard output, which may carry a listing, or exports that a shell will run. And
 * it keeps the stream that it finds, for the lines that bypass every log handler.
 */
static int hidden_output;
static FILE *hidden_stream;

static void before_libraries(void)
{
    sigaction(SIGHUP, NULL, &inherited_hang_up);
    hidden_stream = stdout;
    stdout = stderr;
    hidden_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (hidden_output >= 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
}

__attribute__((section(".preinit_array"),
               used)) static void (*const run_first)(void) = before_libraries;

static void restore_output(void)
{
    stdout = hidden_stream;
    if (hidden_output >= 0) {
        dup2(hidden_output, STDOUT_FILENO);
        close(hidden_output);
    }
}

static void prepare_process(void)
{
    fill_closed_streams();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    raise_limit(RLIMIT_MEMLOCK);
    raise_limit(RLIMIT_NOFILE);
    signal(SIGXFSZ, SIG_IGN);
    /* A copy that outlived its terminal would take its dead producer's output for complete. */
    sigaction(SIGHUP, &inherited_hang_up, NULL);
    report_take_over_ucx_log();
}

/* One further word may name a command below this one. No other may turn help into a real run. */
static exit_code_t show_help(const subcommand_t *subcommand, char **words)
{
    const bool has_word = (words[1] != NULL) && (words[1][0] != '-');
    char *line[] = {words[0], has_word ? words[1] : "--help", "--help", NULL};

    return subcommand->run(3, line);
}

int main(int argc, char **argv)
{
    arguments_t arguments = {0};

    restore_output();
    program_invocation_name = "objrdma";
    options_parse(&parser, argc, argv, &arguments);
    prepare_process();

    char *name = text_format("objrdma %s", arguments.subcommand->name);
    argv[arguments.position] = name;
    exit_code_t code =
        arguments.wants_help
            ? show_help(arguments.subcommand, argv + arguments.position)
            : arguments.subcommand->run(argc - arguments.position, argv + arguments.position);
    free(name);

    if ((fflush(stdout) != 0) || ferror(stdout)) {
        code = exit_code_join(code, report_failure(EXIT_FAILED, "cannot write to standard output"));
    }
    interrupts_deliver();
    return code;
}
