// atp-gdb: opens gdb on chosen ranks of a job, on whatever hosts they run.
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "debugger-glue/client/session.h"
#include "gather/postmortem/core_report.h"

struct gdb_arguments {
    enum { DEBUG, LAUNCH, RELEASE } action;
    const char *report, *node;
    bool has_cores; // among the operands
    struct session_options session;
};

static void print_help(void) {
    puts("Usage: atp-gdb [OPTION...] [JOBID]\n"
         "       atp-gdb [OPTION...] --report PATH [--node ID]\n"
         "       atp-gdb [OPTION...] CORE...\n"
         "       atp-gdb --launch -- COMMAND...\n"
         "       atp-gdb --release [JOBID]\n"
         "Opens gdb on ranks of a job, on whatever hosts they run. One rank gives plain gdb.\n"
         "Several give one prompt that prints equal answers once.\n\n"
         "  --ranks SET     such as 0-3,7 or all; by default the suspects and one rank of\n"
         "                  each distinct stack\n"
         "  --report PATH   take the job from a report; ranks that have ended open as cores\n"
         "  --node ID       open at the thread and frame of this node in report.json\n"
         "  -ex COMMAND     run a command after attaching; may be repeated\n"
         "  --batch         detach after those commands\n"
         "  --launch        start a job, and hold every rank before main\n"
         "  --release       let go of a job that is held for a debugger\n"
         "  --help, --version\n\n"
         "ATP_GDB_BINARY names the debugger, and ATP_RSH the remote shell. See atp-gdb(1).");
}

static void take_option(struct gdb_arguments *arguments, int option) {
    switch (option) {
    case 'r':
        arguments->session.ranks = optarg;
        break;
    case 'p':
        arguments->report = optarg;
        break;
    case 'n':
        arguments->node = optarg;
        break;
    case 'x':
        command_line_add(&arguments->session.commands, optarg);
        break;
    case 'b':
        arguments->session.batch = true;
        break;
    case 'L':
    case 'R':
        if (arguments->action != DEBUG)
            exit(error_print(EXIT_USAGE, "give only one of --launch and --release"));
        arguments->action = option == 'L' ? LAUNCH : RELEASE;
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'V':
        puts("atp-gdb " ATP_VERSION);
        exit(EXIT_SUCCESS);
    default:
        exit(error_print(EXIT_USAGE, "see atp-gdb --help"));
    }
}

// As in gdb, one dash is enough. The command after --launch keeps its own options.
static void read_options(struct gdb_arguments *arguments, int argc, char **argv) {
    static const struct option options[] = {
        {"ranks", required_argument, NULL, 'r'}, {"report", required_argument, NULL, 'p'},
        {"node", required_argument, NULL, 'n'},  {"ex", required_argument, NULL, 'x'},
        {"batch", no_argument, NULL, 'b'},       {"launch", no_argument, NULL, 'L'},
        {"release", no_argument, NULL, 'R'},     {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},     {0}};
    const char *order = argc > 1 && text_among(argv[1], "--launch -launch") ? "+" : "";
    for (int option; (option = getopt_long_only(argc, argv, order, options, NULL)) != -1;)
        take_option(arguments, option);
}

static const char *misuse(const struct gdb_arguments *arguments, int operands) {
    const struct session_options *session = &arguments->session;
    uint64_t node;
    if (arguments->action != DEBUG && (arguments->report || arguments->node || session->ranks ||
                                       session->commands.count || session->batch))
        return "--launch and --release take no other options; attach with another atp-gdb";
    if (arguments->action == LAUNCH)
        return operands ? NULL : "no command given; try: atp-gdb --launch -- mpirun -np 4 ./app";
    if (operands > !arguments->report && !(arguments->has_cores && !arguments->report))
        return arguments->report ? "give a JOBID or --report, not both" : "give only one JOBID";
    if (arguments->node && !arguments->report)
        return "--node needs --report";
    if (arguments->node && !text_number(arguments->node, INT64_MAX, &node))
        return "--node takes the id of a node in report.json, which is a number";
    return NULL;
}

static int become(const char *sibling, const char *option, char *const *operands) {
    AUTO_FREE char *path = path_beside_program(sibling);
    AUTO(command_line_release) command_line line = {0};
    command_line_add(&line, path);
    command_line_add(&line, option);
    command_line_add(&line, "--");
    for (; *operands; operands++)
        command_line_add(&line, *operands);
    execv(path, line.items);
    return error_print(EXIT_FAILURE, "cannot run %s: %s", path, strerror(errno));
}

static int debug(const struct gdb_arguments *arguments, char *const *operands, size_t count) {
    const char *id = operands[0];
    AUTO(job_release) struct debugged_job job = {0};
    // No job id looks like the path of a report.
    bool is_path =
        id && (strchr(id, '/') || text_among(id, ". .. atp.*") || text_ends(id, ".json"));
    const char *report = is_path ? id : arguments->report;
    int status = arguments->has_cores ? job_load_cores(&job, operands, count)
                 : report             ? job_load(&job, report, arguments->node)
                                      : job_find(&job, id);
    return status ? status : session_run(&job, &arguments->session);
}

int main(int argc, char **argv) {
    struct gdb_arguments arguments = {0};
    read_options(&arguments, argc, argv);
    arguments.has_cores =
        arguments.action == DEBUG && core_report_is_meant(argv + optind, argc - optind);
    const char *mistake = misuse(&arguments, argc - optind);
    int status = mistake ? error_print(EXIT_USAGE, "%s", mistake)
                 : arguments.action == LAUNCH
                     ? become("atp-run", "--hold-at-start=1", argv + optind)
                 : arguments.action == RELEASE ? become("atp-dump", "--release", argv + optind)
                                               : debug(&arguments, argv + optind, argc - optind);
    command_line_release(&arguments.session.commands);
    return status;
}
