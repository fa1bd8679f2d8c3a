// atp-gdb-host: the part of atp-gdb that runs on a rank's host.
//
//   probe [PID START CORE]...   says for each rank what there is to debug
//   open OPTION...              starts gdb
//   choose-thread, choose-frame answer that gdb
//   list-python, show-python    do so for Python's frames
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "debugger-glue/gdb/host_protocol.h"
#include "debugger-glue/host/gdb_launch.h"
#include "debugger-glue/host/python_stack.h"

static uint64_t number_of(const char *text, uint64_t limit) {
    uint64_t number = 0;
    if (!text_number(text, limit, &number))
        exit(error_print(EXIT_USAGE, "'%s' is not a valid number", text));
    return number;
}

static int probe(int count, char **words) {
    struct buffer answer = {0};
    for (int i = 0; i + 2 < count; i += 3) {
        pid_t pid = (pid_t)number_of(words[i], INT32_MAX);
        char found = (char)(proc_is_running(pid, number_of(words[i + 1], UINT64_MAX)) ? PROBE_LIVE
                            : access(words[i + 2], F_OK) == 0                         ? PROBE_CORE
                                                                                      : PROBE_GONE);
        buffer_append(&answer, &found, 1);
    }
    AUTO_FREE char *letters = buffer_take(&answer);
    printf(PROBE_ANSWER "%s\n", letters);
    return EXIT_SUCCESS;
}

static void take_option(struct gdb_launch *launch, int option) {
    switch (option) {
    case 'p':
        launch->pid = (pid_t)number_of(optarg, INT32_MAX);
        break;
    case 's':
        launch->start = number_of(optarg, UINT64_MAX);
        break;
    case 'c':
        launch->core = optarg;
        break;
    case 'g':
        launch->gdb = optarg;
        break;
    case 'd':
        launch->directory = optarg;
        break;
    case 'm':
        launch->machine = true;
        break;
    case 't':
        launch->thread = optarg;
        break;
    case 'l':
        launch->match = optarg;
        break;
    case 'b':
        launch->batch = true;
        break;
    case 'e':
        command_line_add(&launch->commands, optarg);
        break;
    default:
        exit(EXIT_USAGE);
    }
}

static int open_gdb(int argc, char **argv) {
    static const struct option options[] = {{"pid", required_argument, NULL, 'p'},
                                            {"start", required_argument, NULL, 's'},
                                            {"core", required_argument, NULL, 'c'},
                                            {"gdb", required_argument, NULL, 'g'},
                                            {"directory", required_argument, NULL, 'd'},
                                            {"machine", no_argument, NULL, 'm'},
                                            {"thread", required_argument, NULL, 't'},
                                            {"frame-match", required_argument, NULL, 'l'},
                                            {"batch", no_argument, NULL, 'b'},
                                            {"ex", required_argument, NULL, 'e'},
                                            {0}};
    struct gdb_launch launch = {.core = "", .gdb = "gdb", .thread = "", .match = ""};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        take_option(&launch, option);
    struct error error;
    bool ran = gdb_launch_run(&launch, &error);
    command_line_release(&launch.commands);
    return ran ? EXIT_SUCCESS : error_print(EXIT_FAILURE, "%s", error.text);
}

static const struct {
    const char *verb;
    void (*answer)(const char *gdb_output);
} callbacks[] = {
    {"choose-thread", gdb_launch_choose_thread},
    {"choose-frame", gdb_launch_choose_frame},
    {"list-python", python_stack_list},
    {"show-python", python_stack_show},
};

static int answer_gdb(void (*choose)(const char *)) {
    AUTO(buffer_release) struct buffer text = {0};
    file_read_descriptor(STDIN_FILENO, 256 << 20, &text);
    choose(text.data);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    const char *verb = argc > 1 ? argv[1] : "";
    program_invocation_short_name = "atp-gdb";
    if (strcmp(verb, "probe") == 0)
        return probe(argc - 2, argv + 2);
    if (strcmp(verb, "open") == 0)
        return open_gdb(argc - 1, argv + 1);
    for (size_t i = 0; i < COUNT_OF(callbacks); i++)
        if (strcmp(verb, callbacks[i].verb) == 0)
            return answer_gdb(callbacks[i].answer);
    return error_print(EXIT_USAGE, "atp-gdb-host is run by atp-gdb; see atp-gdb(1)");
}
