#include "signal-handler/libatp/link/warning.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_spawn.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

#define STDERR_PATIENCE SECOND
#define MARKER_LIFETIME (SECOND * 3600 * 24)
#define MARKER_PREFIX ".atp-warned."

struct message {
    char text[1024];
    size_t size;
};

// Paths and the loader's words must neither start a line nor steer a terminal.
static void append_list(struct message *message, const char *piece, va_list more) {
    for (; piece; piece = va_arg(more, const char *))
        for (; *piece && message->size + 1 < sizeof message->text; piece++)
            message->text[message->size++] = (char)(*piece >= ' ' && *piece <= '~' ? *piece : '?');
}

__attribute__((sentinel)) static void append(struct message *message, const char *first, ...) {
    va_list more;
    va_start(more, first);
    append_list(message, first, more);
    va_end(more);
}

static void discard_pending(int signal) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    syscall(SYS_rt_sigtimedwait, &one, NULL, &(struct timespec){0}, sizeof(uint64_t));
}

static void print(struct message *message) {
    int saved = errno;
    log_pieces("printed: ", message->text, NULL);
    message->text[message->size++] = '\n';
    sigset_t previous = signals_block_all();
    struct pollfd output = {STDERR_FILENO, POLLOUT, 0};
    bool ready = poll(&output, 1, STDERR_PATIENCE / MILLISECOND) > 0;
    bool failed = ready && write(STDERR_FILENO, message->text, message->size) < 0;
    if (failed && (errno == EPIPE || errno == EFBIG))
        discard_pending(errno == EPIPE ? SIGPIPE : SIGXFSZ);
    signals_restore(&previous);
    errno = saved;
}

void warn(const char *first, ...) {
    struct message message = {.size = 0};
    va_list more;
    va_start(more, first);
    append_list(&message, first, more);
    va_end(more);
    print(&message);
}

#define SEE_LOG "Set ATP_LOG to a directory to learn more"
#define REINSTALL "Check that ATP is fully installed on every host"

static const struct {
    const char *problem, *remedy;
} obstacles[] = {
    [OBSTACLE_INSTALLATION] = {"cannot find ATP's installation", REINSTALL},
    [OBSTACLE_MEMORY] = {"cannot make the memory that it shares with atp-agent", SEE_LOG},
    [OBSTACLE_CONNECT] = {"cannot connect to atp-agent", SEE_LOG},
    [OBSTACLE_CLONE] = {"cannot start atp-agent", SEE_LOG},
    [OBSTACLE_EXEC] = {"cannot run ", REINSTALL},
    [OBSTACLE_AGENT_FAILED] = {"atp-agent ended as it started",
                               "Check its libraries with ldd, and the limits with ulimit -a"},
    [OBSTACLE_AGENT_DIED] = {"atp-agent died", SEE_LOG},
    [OBSTACLE_AGENT_SILENT] = {"atp-agent did not answer in time", SEE_LOG},
    [OBSTACLE_FOREIGN_SOCKET] = {"another user holds the address of atp-agent",
                                 "Start the job again"},
    [OBSTACLE_FOREIGN_PROC] = {"/proc does not show its pid namespace",
                               "Mount a new one in the container, as with bwrap --proc /proc"},
};

// strerror is not async-signal-safe, and does not name the limit.
static const struct cause {
    enum obstacle_kind kind;
    bool any_kind;
    int error;
    const char *text, *remedy;
} causes[] = {
    {.any_kind = true, .error = EMFILE, "too many files are open", "Raise ulimit -n"},
    {.any_kind = true, .error = ENOMEM, "memory or address space is used up", "Raise ulimit -v"},
    {OBSTACLE_MEMORY, .error = EFBIG, "the limit on file sizes is too low", "Raise ulimit -f"},
    {OBSTACLE_MEMORY, .error = EAGAIN, "too much memory is locked", "Raise ulimit -l"},
    {OBSTACLE_CLONE, .error = EAGAIN, "there are too many processes", "Raise ulimit -u"},
    {OBSTACLE_EXEC, .error = ENOENT, "it is missing", REINSTALL},
    {OBSTACLE_EXEC, .error = ENOEXEC, "it is not a program for this machine", REINSTALL},
    {OBSTACLE_EXEC, .error = EACCES, "it is not executable",
     "Check its permissions, and that its file system is not mounted noexec"},
};

static const struct cause *find_cause(const struct obstacle *obstacle) {
    for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++)
        if (cause->error == obstacle->error && (cause->any_kind || cause->kind == obstacle->kind))
            return cause;
    return NULL;
}

static void append_obstacle(struct message *message, const struct obstacle *obstacle) {
    const struct cause *cause = find_cause(obstacle);
    append(message, obstacles[obstacle->kind].problem, NULL);
    if (obstacle->kind == OBSTACLE_EXEC)
        append(message, rank.private_dir, "/" AGENT_PROGRAM, NULL);
    if (cause)
        append(message, ": ", cause->text, NULL);
    else if (obstacle->error)
        append(message, ": errno ", log_number(obstacle->error).text, NULL);
    if (obstacle->last_words[0])
        append(message, ": ", obstacle->last_words, NULL);
    append(message, ". ", cause ? cause->remedy : obstacles[obstacle->kind].remedy, ".", NULL);
}

static void append_rank(struct message *message) {
    append(message, "ATP: rank ", log_number(rank.launch.rank).text, " (", rank.host, ", pid ",
           log_number(getpid()).text, ") ", NULL);
}

static void append_fault(struct message *message, const struct fault *fault) {
    static const char *const exits[] = {[BY_EXIT] = "exited early with status ",
                                        [BY_BARE_EXIT] = "exited early with status ",
                                        [BY_WORKER_EXIT] = "ended with status ",
                                        [BY_MPI_ABORT] = "called MPI_Abort with code ",
                                        [BY_MPI_ERROR] = "met fatal MPI error "};
    if (fault->exit_kind == BY_SIGNAL)
        append(message, "got ", signal_name(fault->signal), NULL);
    else
        append(message, exits[fault->exit_kind], log_number(fault->code).text, NULL);
}

void log_fault(const struct fault *fault) {
    struct message message = {.size = 0};
    append_fault(&message, fault);
    log_pieces("thread ", log_number(fault->tid).text, " ", message.text, NULL);
}

void warn_of_lost_report(const struct fault *fault, const struct obstacle *obstacle) {
    // An agent that is slow, or that has held the rank for a debugger, may have stored the report.
    bool is_uncertain = obstacle->kind == OBSTACLE_AGENT_SILENT ||
                        (obstacle->kind == OBSTACLE_AGENT_DIED && rank.settings.hold_time);
    struct message message = {.size = 0};
    append_rank(&message);
    append_fault(&message, fault);
    append(&message,
           is_uncertain ? ", and its report may be missing: " : ", and no report could be made: ",
           NULL);
    append_obstacle(&message, obstacle);
    print(&message);
}

static bool is_old_marker(int directory, const char *name) {
    struct stat marker;
    return text_starts(name, MARKER_PREFIX) &&
           fstatat(directory, name, &marker, AT_SYMLINK_NOFOLLOW) == 0 &&
           marker.st_uid == geteuid() &&
           marker.st_mtime < (clock_wall() - MARKER_LIFETIME) / SECOND;
}

// No agent is there to remove a marker when its job ends.
static void remove_old_markers(const char *path) {
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (is_old_marker(dirfd(directory), entry->d_name))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

// The rank that makes the job's marker speaks. It is a symbolic link, since making one is atomic
// on NFS too, and needs neither a descriptor nor room under `ulimit -f`.
static bool is_first_to_warn(const char *topic) {
    AUTO_FREE char *state_dir = settings_state_dir(&rank.settings);
    directory_make(state_dir, NULL);
    const char *directories[] = {state_dir, "/dev/shm", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        AUTO_FREE char *marker = text_format("%s/" MARKER_PREFIX "%u.%" PRIx64 ".%s",
                                             directories[i], geteuid(), rank.launch.key, topic);
        if (symlink(rank.host, marker) == 0) {
            remove_old_markers(directories[i]);
            return true;
        }
        if (errno == EEXIST)
            return false;
    }
    return rank.launch.rank == 0;
}

void warn_of_obstacle(const struct obstacle *obstacle) {
    struct message message = {.size = 0};
    append_rank(&message);
    append(&message, "runs without reports", rank.launch.size > 1 ? ", and others may too" : "",
           ": ", NULL);
    append_obstacle(&message, obstacle);
    if (is_first_to_warn("agent"))
        print(&message);
    else
        log_pieces("not printed, since the job has been warned: ", message.text, NULL);
}

void warn_of_log(const struct error *error) {
    if (is_first_to_warn("log"))
        warn("ATP: ", error->text, ". Name a directory that every host can write.", NULL);
}
