#include "debugger-glue/host/gdb_launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/proc.h"
#include "debugger-glue/gdb/frame_match.h"
#include "debugger-glue/gdb/host_protocol.h"
#include "debugger-glue/host/python_stack.h"
#include "debugger-glue/host/relay.h"
#include "gather/postmortem/core_binary.h"

// How the calls back from gdb learn what is wanted. No text passes through gdb's own commands,
// which have no safe quoting.
#define HOST_VARIABLE "ATP_GDB_HOST"
#define THREAD_VARIABLE "ATP_GDB_THREAD"
#define FRAME_MATCH_VARIABLE "ATP_GDB_FRAME_MATCH"
enum { PYTHON_DESCRIPTOR = 8, ANSWER_DESCRIPTOR = 9 }; // as in atp.gdb

static void add_pair(command_line *line, const char *option, const char *value) {
    command_line_add(line, option);
    command_line_add(line, value);
}

static pid_t tracer_of(pid_t pid) {
    char status[4096];
    file_peek(proc_path(pid, "status").text, status, sizeof status);
    return (pid_t)proc_status_field(status, "TracerPid", 10);
}

static bool check_process(const struct gdb_launch *launch, struct error *error) {
    // A snapshot traces a rank for a moment.
    nanos deadline = clock_now() + SECOND;
    pid_t tracer;
    while ((tracer = tracer_of(launch->pid)) && clock_now() < deadline)
        clock_pause(10 * MILLISECOND);
    struct proc_stat stat = {.name = "?"};
    if (!proc_is_running(launch->pid, launch->start))
        return error_set(error, "the process has ended");
    if (tracer) {
        proc_stat(tracer, &stat);
        return error_set(error, "%s (pid %d on %s) is attached already; quit it first", stat.name,
                         tracer, proc_host_name());
    }
    AUTO_CLOSE int memory = open(proc_path(launch->pid, "mem").text, O_RDONLY | O_CLOEXEC);
    if (memory < 0 && (errno == EACCES || errno == EPERM))
        return error_set(error,
                         "ptrace is denied on %s: the job must be yours, and "
                         "kernel.yama.ptrace_scope must allow it",
                         proc_host_name());
    return true;
}

static bool add_gdb(command_line *line, const struct gdb_launch *launch, struct error *error) {
    AUTO_FREE char *gdb = path_of_command(launch->gdb);
    if (!gdb || access(gdb, X_OK) != 0) {
        free(gdb);
        gdb = path_of_command(text_basename(launch->gdb));
    }
    if (!gdb)
        return error_set(error, "%s has no %s: install gdb there, or set ATP_GDB_BINARY",
                         proc_host_name(), launch->gdb);
    AUTO_FREE char *script = path_beside_program("atp.gdb");
    add_pair(line, gdb, "-q");
    add_pair(line, "-iex", "set debuginfod enabled off");
    add_pair(line, "-x", script);
    unsetenv("DEBUGINFOD_URLS");
    return true;
}

// gdb looks for the program by its name, which a rebuild has given to another file.
static void add_replaced_program(command_line *line, pid_t pid) {
    char name[PATH_MAX] = "";
    if (readlink(proc_path(pid, "exe").text, name, sizeof name - 1) < 0 ||
        !text_ends(name, " (deleted)"))
        return;
    add_pair(line, "-iex", "set exec-file-mismatch off");
    add_pair(line, "-se", proc_path(pid, "exe").text);
}

static bool add_core(command_line *line, const char *core, struct error *error) {
    AUTO_CORE_FILE *file = core_file_open(core, error);
    if (!file)
        return false;
    const char *path = core_binary_program(file);
    if (!path)
        return error_set(error, "%s is cut short or damaged, and does not name its program", core);
    struct core_binary program = core_binary_open(file, path);
    if (program.state == BINARY_REBUILT || program.state == BINARY_GONE)
        error_print(0, PROGRAM_WARNING "%s %s; give gdb the one that ran with: file PATH",
                    program.module->path,
                    program.state == BINARY_REBUILT ? "has been rebuilt" : "is gone");
    else if (program.file)
        add_pair(line, "-se", program.file);
    add_pair(line, "-core", core);
    return true;
}

static bool leave_file_at(int descriptor) {
    int file = memfd_create("atp-gdb", 0);
    if (file < 0 || file == descriptor)
        return file >= 0;
    bool is_there = dup2(file, descriptor) >= 0;
    close(file);
    return is_there;
}

static bool prepare_calls_back(const struct gdb_launch *launch, struct error *error) {
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self || !leave_file_at(PYTHON_DESCRIPTOR) || !leave_file_at(ANSWER_DESCRIPTOR))
        return error_system(error, "cannot prepare for gdb");
    setenv(HOST_VARIABLE, self, true);
    setenv(CORE_PATH_VARIABLE, launch->pid ? "" : launch->core, true);
    return true;
}

static bool become_plain_gdb(command_line *line, const struct gdb_launch *launch,
                             struct error *error) {
    AUTO(frame_match_release) struct frame_match match = frame_match_parse(launch->match);
    if (launch->pid)
        add_pair(line, "-ex", short_format("atp-attach %d", launch->pid).text);
    add_pair(line, "-ex", "atp-require-process");
    add_pair(line, "-ex", short_format("atp-select %d", frame_match_frame_count(&match)).text);
    ARRAY_EACH (command, launch->commands)
        add_pair(line, "-ex", *command);
    if (launch->batch)
        command_line_add(line, "-batch");
    setenv(THREAD_VARIABLE, launch->thread, true);
    setenv(FRAME_MATCH_VARIABLE, launch->match, true);
    execv(line->items[0], line->items);
    return error_system(error, "cannot run %s", line->items[0]);
}

bool gdb_launch_run(const struct gdb_launch *launch, struct error *error) {
    AUTO(command_line_release) command_line line = {0};
    if (launch->directory && chdir(launch->directory) != 0)
        errno = 0; // relative paths in commands are then up to the remote shell
    if (!add_gdb(&line, launch, error) || !prepare_calls_back(launch, error) ||
        !(launch->pid ? check_process(launch, error) : add_core(&line, launch->core, error)))
        return false;
    if (launch->pid)
        add_replaced_program(&line, launch->pid);
    if (!launch->machine)
        return become_plain_gdb(&line, launch, error);
    command_line_add(&line, "--interpreter=mi");
    if (launch->pid)
        add_pair(&line, "-p", short_format("%d", launch->pid).text);
    return relay_run(line.items, launch->pid, launch->start, error);
}

static bool is_on_core(void) {
    const char *on_core = getenv(CORE_PATH_VARIABLE);
    return on_core && *on_core;
}

// On opening a core gdb has shown where it is. That needs no repeating, but does need correcting.
void gdb_launch_choose_thread(const char *threads) {
    uint64_t tid = 0;
    text_number(getenv(THREAD_VARIABLE), INT32_MAX, &tid);
    unsigned number = gdb_thread_to_select(threads, (pid_t)tid);
    if (number && is_on_core())
        printf("thread %u\n", number);
    else if (number)
        printf("pipe thread %u | cat > /dev/null\n", number);
}

void gdb_launch_choose_frame(const char *text) {
    AUTO(frame_match_release)
    struct frame_match match = frame_match_parse(getenv(FRAME_MATCH_VARIABLE) ?: "");
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(text);
    if (backtrace_is_held_at_start(&stack)) {
        puts("echo The rank is held before main: set breakpoints, and `continue`.\\n\n"
             "echo MPI_Init waits for all ranks: `shell atp-gdb --release` starts the others.\\n");
        return;
    }
    if (strstr(text, "\n" PYTHON_FRAME_PREFIX))
        puts("with confirm off -- atp-mix-bt");
    bool moved;
    const struct gdb_frame *frame = frame_match_find(&match, &stack, &moved);
    if (moved)
        puts("echo The rank has left that frame since the report was made.\\n");
    if (frame)
        puts(backtrace_preparation(&stack, frame, !is_on_core()).text);
    if (frame && frame->frame.language == LANGUAGE_PYTHON)
        printf("select-frame %u\nbt\n", frame->level);
    else if (frame && (frame->level || !is_on_core()))
        printf("frame %u\n", frame->level);
}
