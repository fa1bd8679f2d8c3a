#include "viewer/model/external.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "tree-merge/json/json.h"

// Starts the command with no signal blocked, and the keyboard's signals at their defaults.
static pid_t start_sibling(const char *const *arguments, const posix_spawn_file_actions_t *actions,
                           struct error *error) {
    AUTO_FREE char *path = path_beside_program(arguments[0]);
    posix_spawnattr_t attributes;
    sigset_t signals;
    pid_t pid = 0;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int fault = posix_spawn(&pid, path, actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    if (fault)
        error_set(error, "cannot run %s: %s", path, strerror(fault));
    return fault ? 0 : pid;
}

static bool ends_well(pid_t pid) {
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

static void dump_close(struct dump *dump) {
    descriptor_release(&dump->out);
    descriptor_release(&dump->err);
    dump->pid = 0;
}

// The output goes to files in memory, which never fill up as a pipe does.
bool dump_start(struct dump *dump, const char *job, struct error *error) {
    const char *arguments[] = {"atp-dump", "--hang", "--json", job, NULL};
    *dump = (struct dump){0, memfd_create("out", MFD_CLOEXEC), memfd_create("err", MFD_CLOEXEC)};
    if (dump->out < 0 || dump->err < 0) {
        dump_close(dump);
        return error_system(error, "cannot make room for a snapshot");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, dump->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, dump->err, STDERR_FILENO);
    dump->pid = start_sibling(arguments, &actions, error);
    posix_spawn_file_actions_destroy(&actions);
    if (!dump->pid)
        dump_close(dump);
    return dump->pid != 0;
}

bool dump_is_done(const struct dump *dump) {
    siginfo_t ended = {0};
    return dump->pid &&
           (waitid(P_PID, dump->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid);
}

static bool read_from_start(int descriptor, struct buffer *text) {
    lseek(descriptor, 0, SEEK_SET);
    return file_read_descriptor(descriptor, REPORT_BYTE_LIMIT, text);
}

static void repeat_complaint(struct buffer *text, struct error *error) {
    static const char name[] = "atp-dump: ";
    while (text->size && text->data[text->size - 1] == '\n')
        text->data[--text->size] = '\0';
    const char *message = text->size ? text->data : "atp-dump failed without saying why";
    error_set(error, "%s", message + (text_starts(message, name) ? strlen(name) : 0));
}

struct report *dump_finish(struct dump *dump, struct error *error) {
    AUTO(buffer_release) struct buffer text = {0};
    struct report *report = NULL;
    struct error cause;
    bool succeeded = ends_well(dump->pid);
    if (!read_from_start(succeeded ? dump->out : dump->err, &text))
        error_system(error, "cannot read the snapshot");
    else if (!succeeded)
        repeat_complaint(&text, error);
    else if (!(report = report_parse(text.data, text.size, &cause)))
        error_set(error, "cannot read the snapshot: %s", cause.text);
    dump_close(dump);
    return report;
}

void dump_cancel(struct dump *dump) {
    if (!dump->pid)
        return;
    kill(dump->pid, SIGTERM);
    ends_well(dump->pid);
    dump_close(dump);
}

static char *write_copy_in(const char *directory, int length, const struct buffer *json) {
    AUTO_FREE char *path = text_format("%.*s/.atpview-XXXXXX.json", length, directory);
    AUTO_CLOSE int descriptor = mkostemps(path, (int)strlen(".json"), O_CLOEXEC);
    if (descriptor >= 0 && file_write_all(descriptor, json->data, json->size))
        return TAKE(path);
    if (descriptor >= 0)
        unlink(path);
    return NULL;
}

// Beside the original if that can be, since atp-gdb looks for cores where the report is.
static char *write_copy(const struct report *report, const char *original, struct error *error) {
    AUTO(buffer_release) struct buffer json = {0};
    report_write_json(report, &json);
    AUTO_FREE char *real = original ? realpath(original, NULL) : NULL;
    char *path = real && !text_starts(real, "/dev/")
                     ? write_copy_in(real, (int)(text_basename(real) - real) - 1, &json)
                     : NULL;
    const char *scratch = getenv("TMPDIR");
    scratch = scratch && *scratch ? scratch : "/tmp";
    if (!path && !(path = write_copy_in(scratch, (int)strlen(scratch), &json)))
        error_system(error, "cannot write a copy of the report in %s", scratch);
    return path;
}

// As system() does: while the command runs, Ctrl-C is meant for it.
static bool run_in_foreground(const char *const *arguments) {
    struct sigaction ignore = {.sa_handler = SIG_IGN}, interrupt, quit;
    struct error error;
    sigaction(SIGINT, &ignore, &interrupt);
    sigaction(SIGQUIT, &ignore, &quit);
    pid_t pid = start_sibling(arguments, NULL, &error);
    bool succeeded = pid ? ends_well(pid) : error_print(false, "%s", error.text);
    sigaction(SIGINT, &interrupt, NULL);
    sigaction(SIGQUIT, &quit, NULL);
    return succeeded;
}

static uint32_t id_in_json(const struct report *report, node_id node) {
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, &report->tree, report->suspects);
    return layout.of[node].position;
}

bool debugger_run(const struct report *report, const struct origin *origin, uint32_t rank,
                  node_id node) {
    struct error error;
    AUTO_FREE char *copy = origin->is_verbatim ? NULL : write_copy(report, origin->path, &error);
    if (!origin->is_verbatim && !copy)
        return error_print(false, "%s", error.text);
    struct short_string ranks = short_format("%u", rank);
    struct short_string id = short_format("%u", id_in_json(report, node));
    const char *arguments[] = {"atp-gdb", "--report", copy ? copy : origin->path,
                               "--ranks", ranks.text, "--node",
                               id.text,   NULL};
    bool succeeded = run_in_foreground(arguments);
    if (copy)
        unlink(copy);
    return succeeded;
}
