// atpview: browses a report or a running job in the terminal, or prints it.
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/duration.h"
#include "gather/loops/loop_notes.h"
#include "viewer/export.h"
#include "viewer/list/list_write.h"
#include "viewer/model/rank_filter.h"
#include "viewer/model/resymbolize.h"
#include "viewer/model/source_files.h"
#include "viewer/ui/list_screen.h"
#include "viewer/ui/terminal.h"
#include "viewer/ui/viewer.h"

struct viewer_arguments {
    const struct export_format *format; // NULL to browse
    struct view_options options;
    const char *filter;
    bool compares, lists;
    struct report_source input;
};

static const char usage[] =
    "Usage: atpview [OPTION...] [REPORT... | CORE... | JOBID]\n"
    "       atpview [OPTION...] --diff BEFORE AFTER\n"
    "       atpview [OPTION...] --list [PATH...]\n"
    "Browses the stacks of a failed or running job, or a profile. REPORT is a report directory,\n"
    "a report.json, a .dot file of STAT or Cray ATP, or - for standard input. The default is the\n"
    "newest here. CORE is a core file; those of a job's ranks are merged into one tree.\n\n"
    "  --format=FORMAT    print text, json, dot, folded or html instead\n"
    "  --diff             show which ranks moved between two reports, or a report and its job;\n"
    "                     or where the time of two profiles differs\n"
    "  --list             list the reports under these paths, grouped by how they failed\n"
    "  --live             show the running job; JOBID may be left out if there is only one\n"
    "  --ranks=FILTER     only these ranks (0-3,7), hosts (n3, n[1-4]) or states (blocked)\n"
    "  --time=FROM-TO     with --format=html, only this part of a trace (1.5s-1.6s)\n"
    "  --functions        one row for each function, not for each line\n"
    "  --internals        keep start-up frames and the insides of MPI and system libraries\n"
    "  --threads=WHICH    lead (one per rank), busy (also those in your code; default) or all\n"
    "  --source-dir=DIR   look here for sources that have moved\n"
    "  --debug-dir=DIR    look here for the symbols of stripped binaries\n"
    "  --compiler-notes=DIR  look here for the optimization records of a profile's hot loops\n"
    "  --help, --version\n\n"
    "In the viewer, ? lists the keys. See atpview(1).";

static bool read_threads(const char *text, struct view_options *options, struct error *error) {
    static const char *const names[] = {
        [THREADS_LEAD] = "lead", [THREADS_BUSY] = "busy", [THREADS_ALL] = "all"};
    for (options->threads = 0; options->threads < COUNT_OF(names); options->threads++)
        if (strcmp(text, names[options->threads]) == 0)
            return true;
    return error_set(error, "--threads takes lead, busy or all, not '%.60s'", text);
}

static bool read_time(const char *text, struct report_source *input, struct error *error) {
    const char *dash = strchr(text, '-');
    AUTO_FREE char *from = memory_copy(text, dash ? dash - text : 0);
    return (dash && duration_parse(from, SECOND, &input->trace_from, NULL) &&
            duration_parse(dash + 1, SECOND, &input->trace_to, NULL) &&
            input->trace_from < input->trace_to) ||
           error_set(error, "--time takes a start and a later end, as in 1.5s-1.6s, not '%.60s'",
                     text);
}

static bool add_directory(void (*add)(const char *), const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return error_system(error, "cannot search %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_set(error, "cannot search %s: it is not a directory", path);
    add(path);
    return true;
}

static bool apply_option(struct viewer_arguments *arguments, int option, struct error *error) {
    switch (option) {
    case 'o':
        return (arguments->format = export_find(optarg, error)) != NULL;
    case 'd':
        return arguments->compares = true;
    case 'L':
        return arguments->lists = true;
    case 'l':
        return arguments->input.is_live = true;
    case 'r':
        arguments->filter = optarg;
        return true;
    case 'T':
        return read_time(optarg, &arguments->input, error);
    case 'f':
        return arguments->options.by_function = true;
    case 'i':
        return arguments->options.internals = true;
    case 't':
        return read_threads(optarg, &arguments->options, error);
    case 's':
        return add_directory(source_files_add_directory, optarg, error);
    case 'g':
        arguments->input.resolves_symbols = true;
        return add_directory(resymbolize_add_directory, optarg, error);
    case 'n':
        return add_directory(loop_notes_add_folder, optarg, error);
    case 'h':
    case 'V':
        puts(option == 'h' ? usage : "atpview " ATP_VERSION);
        exit(EXIT_SUCCESS);
    default:
        return error_set(error, "see atpview --help");
    }
}

static bool check_listing(const struct viewer_arguments *arguments, struct error *error) {
    if (arguments->compares || arguments->input.is_live || arguments->filter)
        return error_set(error, "--list cannot be combined with --diff, --live or --ranks");
    if (arguments->format && !arguments->format->write_list)
        return error_set(error, "--list prints text or json, not %s", arguments->format->name);
    return true;
}

static bool check_arguments(const struct viewer_arguments *arguments, struct error *error) {
    const struct export_format *format = arguments->format;
    if (arguments->input.trace_to && (!format || strcmp(format->name, "html") != 0))
        return error_set(error, "--time is for --format=html");
    if (arguments->lists)
        return check_listing(arguments, error);
    if (arguments->compares && (arguments->input.name_count != 2 || arguments->input.is_live))
        return error_set(error, "--diff takes two reports: atpview --diff BEFORE AFTER");
    if (arguments->compares && format && strcmp(format->name, "text") != 0)
        return error_set(error, "--diff prints only text, not %s", format->name);
    if (arguments->input.is_live && arguments->input.name_count > 1)
        return error_set(error, "--live takes one job");
    if (arguments->filter && format && format->is_whole)
        return error_set(error, "--format %s always holds every rank: leave out --ranks",
                         format->name);
    return true;
}

static bool read_arguments(struct viewer_arguments *arguments, int argc, char **argv,
                           struct error *error) {
    static const struct option options[] = {{"format", required_argument, NULL, 'o'},
                                            {"diff", no_argument, NULL, 'd'},
                                            {"list", no_argument, NULL, 'L'},
                                            {"live", no_argument, NULL, 'l'},
                                            {"ranks", required_argument, NULL, 'r'},
                                            {"time", required_argument, NULL, 'T'},
                                            {"functions", no_argument, NULL, 'f'},
                                            {"internals", no_argument, NULL, 'i'},
                                            {"threads", required_argument, NULL, 't'},
                                            {"source-dir", required_argument, NULL, 's'},
                                            {"debug-dir", required_argument, NULL, 'g'},
                                            {"compiler-notes", required_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        if (!apply_option(arguments, option, error))
            return false;
    for (int i = optind; i < argc; i++)
        if (strcmp(argv[i], "-") == 0)
            argv[i] = "/dev/stdin";
    arguments->input.names = argv + optind;
    arguments->input.name_count = argc - optind;
    return check_arguments(arguments, error);
}

static bool print(struct viewer_arguments *arguments, struct error *error) {
    if (arguments->input.remark)
        error_print(0, "%s", arguments->input.remark);
    if (export_is_estimated(&arguments->input, arguments->options))
        error_print(0,
                    "the samples of these ranks are estimated from sums that include other ranks");
    return export_print(arguments->format ? arguments->format : export_find("text", NULL),
                        &arguments->input, arguments->options, error);
}

static bool show_list(const struct viewer_arguments *arguments, struct error *error) {
    const struct report_source *input = &arguments->input;
    const struct export_format *format = arguments->format ?: export_find("text", NULL);
    AUTO(run_list_release) struct run_list list = {0};
    if (!run_list_read(&list, input->names, input->name_count, error))
        return false;
    if (list.runs.count && !arguments->format && terminal_is_usable())
        return list_screen_run(&list, arguments->options, input->resolves_symbols, error);
    if (list.unreadable)
        error_print(0, "%s", list_warning(&list).text);
    return export_print_list(format, &list, error);
}

static bool show_report(struct viewer_arguments *arguments, struct error *error) {
    struct report_source *input = &arguments->input;
    AUTO(report_source_release) struct report_source before = *input;
    if (arguments->compares) {
        before.name_count = input->name_count = 1;
        input->names++;
    }
    if ((arguments->compares && !report_source_open(&before, error)) ||
        !report_source_open(input, error))
        return false;
    if (arguments->compares && export_is_profile_diff(before.report, input->report))
        return arguments->filter
                   ? error_set(error, "--diff of profiles is of all ranks: leave out --ranks")
                   : export_print_profile_diff(before.report, input->report, error);
    AUTO_RANKSET rankset *only = NULL;
    if (arguments->filter && !rank_filter_parse(input->report, arguments->filter, &only, error))
        return false;
    arguments->options.only = only;
    if (arguments->compares)
        report_source_compare(input, before.report, arguments->options);
    report_source_release(&before);
    if (!arguments->format && terminal_is_usable())
        return viewer_run(input, arguments->options, error);
    return print(arguments, error);
}

static bool show(struct viewer_arguments *arguments, struct error *error) {
    if (!arguments->lists && show_report(arguments, error))
        return true;
    bool lists =
        arguments->lists || (arguments->input.are_several && check_listing(arguments, NULL));
    return lists && show_list(arguments, error);
}

int main(int argc, char **argv) {
    struct viewer_arguments arguments = {.options.threads = THREADS_BUSY};
    struct error error;
    if (!read_arguments(&arguments, argc, argv, &error))
        return error_print(EXIT_USAGE, "%s", error.text);
    bool shown = show(&arguments, &error);
    report_source_release(&arguments.input);
    return shown ? EXIT_SUCCESS : error_print(EXIT_FAILURE, "%s", error.text);
}
