#include "common/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/proc.h"

#define PROGRESS_INTERVAL (200 * MILLISECOND)
// How long a task may take to exit once its output has ended, and again once it has been killed.
// The wait is bounded, since not even SIGKILL ends a process that hangs on a file server.
#define EXIT_TIME (200 * MILLISECOND)
#define EXIT_POLL_INTERVAL MILLISECOND

enum { STREAM_COUNT = 3, DEFAULT_STREAM_BYTES = 256 << 20, SIGNALLED_STATUS = 128 };

void command_line_add(command_line *line, const char *word) {
    *ARRAY_ADD(*line) = text_copy(word);
    *ARRAY_ADD(*line) = NULL;
    line->count--;
}

void command_line_add_all(command_line *line, const char *const *words) {
    for (; *words; words++)
        command_line_add(line, *words);
}

void command_line_release(command_line *line) {
    ARRAY_EACH (word, *line)
        free(*word);
    free(line->items);
    *line = (command_line){0};
}

void descriptors_close_others(int kept, int also_kept) {
    AUTO_FREE int *open = proc_list("/proc/self/fd");
    for (int *descriptor = open; *descriptor; descriptor++)
        if (*descriptor > STDERR_FILENO && *descriptor != kept && *descriptor != also_kept)
            close(*descriptor);
}

// What the child is to have as descriptors 0 to 2; -1 for one that it inherits.
struct child_streams {
    int ends[STREAM_COUNT];
};

static void child_streams_release(struct child_streams *streams) {
    for (int number = 0; number < STREAM_COUNT; number++)
        descriptor_release(&streams->ends[number]);
}

// If the caller has closed a standard stream, a new descriptor takes its number, and the child
// would overwrite it while it sets up the others.
static int copy_above_streams(int descriptor) {
    return descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STREAM_COUNT);
}

// Opens the child's end of its descriptor `number`, and the caller's end if there is one.
static bool open_stream(enum subprocess_stream kind, int number, struct child_streams *streams,
                        int *own_end) {
    if (kind == STREAM_INHERITED)
        return true;
    AUTO_CLOSE int child_end = -1;
    int pipe_ends[2];
    if (kind == STREAM_NULL) {
        child_end = open("/dev/null", O_RDWR | O_CLOEXEC);
    } else if (kind == STREAM_PIPE && pipe2(pipe_ends, O_CLOEXEC) == 0) {
        *own_end = pipe_ends[number == STDIN_FILENO];
        child_end = pipe_ends[number != STDIN_FILENO];
    } else if (kind == STREAM_MEMORY) {
        *own_end = memfd_create("stream", MFD_CLOEXEC);
        child_end = copy_above_streams(*own_end);
    } else if (kind == STREAM_WITH_OUTPUT) {
        child_end = copy_above_streams(streams->ends[STDOUT_FILENO]);
    }
    streams->ends[number] = copy_above_streams(child_end);
    return streams->ends[number] >= 0;
}

static bool open_streams(struct subprocess *process, struct subprocess_options options,
                         struct child_streams *streams) {
    *process = SUBPROCESS_NONE;
    *streams = (struct child_streams){{-1, -1, -1}};
    return open_stream(options.input, STDIN_FILENO, streams, &process->input) &&
           open_stream(options.output, STDOUT_FILENO, streams, &process->output) &&
           open_stream(options.errors, STDERR_FILENO, streams, &process->errors);
}

static void init_attributes(posix_spawnattr_t *attributes, struct subprocess_options options) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &signals);
    if (options.interruptible) {
        sigaddset(&signals, SIGINT);
        sigaddset(&signals, SIGQUIT);
    }
    posix_spawnattr_setsigdefault(attributes, &signals);
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    if (options.own_session)
        flags |= POSIX_SPAWN_SETSID;
    posix_spawnattr_setflags(attributes, flags);
}

// Sets errno if it fails.
static bool spawn(pid_t *pid, const char *const *words, struct subprocess_options options,
                  const struct child_streams *streams) {
    posix_spawnattr_t attributes;
    init_attributes(&attributes, options);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int number = 0; number < STREAM_COUNT; number++)
        if (streams->ends[number] >= 0)
            posix_spawn_file_actions_adddup2(&actions, streams->ends[number], number);
    int failure = posix_spawnp(pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    return !failure;
}

bool subprocess_start(struct subprocess *process, const char *const *words,
                      struct subprocess_options options, struct error *error) {
    AUTO(child_streams_release) struct child_streams streams;
    if (open_streams(process, options, &streams) && spawn(&process->pid, words, options, &streams))
        return true;
    subprocess_leave(process);
    return error_system(error, "cannot run %s", words[0]);
}

static void close_streams(struct subprocess *process) {
    descriptor_release(&process->input);
    descriptor_release(&process->output);
    descriptor_release(&process->errors);
}

bool subprocess_has_ended(const struct subprocess *process) {
    siginfo_t ended = {0};
    return !process->pid || waitid(P_PID, process->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           ended.si_pid;
}

int subprocess_wait(struct subprocess *process) {
    int status = 0;
    if (process->pid)
        TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0));
    process->pid = 0;
    return WIFSIGNALED(status) ? SIGNALLED_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
}

int subprocess_finish(struct subprocess *process) {
    close_streams(process);
    return subprocess_wait(process);
}

void subprocess_leave(struct subprocess *process) {
    close_streams(process);
    process->pid = 0;
}

static const char *task_name(const struct subprocess_task *task) {
    return task->line.count ? task->line.items[0] : "it";
}

static _Noreturn void become_task(const struct subprocess_task *task,
                                  const struct child_streams *streams) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 0; number < STREAM_COUNT; number++)
        dup2(streams->ends[number], number);
    descriptors_close_others(-1, -1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (task->function) {
        task->function(task->argument);
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    errno = EINVAL;
    if (task->line.count)
        execvp(task->line.items[0], task->line.items);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", task_name(task));
    _exit(EXIT_FAILURE);
}

// By fork, since posix_spawn can neither run a function nor tie the child's life to the caller's.
static void start_task(struct subprocess_task *task) {
    const struct subprocess_options options = {STREAM_NULL, STREAM_PIPE, .errors = STREAM_PIPE};
    AUTO(child_streams_release) struct child_streams streams;
    fflush(stdout); // or a function would print again what waits in the buffer
    pid_t pid = open_streams(&task->process, options, &streams) ? fork() : -1;
    if (pid == 0)
        become_task(task, &streams);
    if (pid > 0) {
        task->process.pid = pid;
        return;
    }
    buffer_format(&task->errors, "cannot run %s: %s\n", task_name(task), strerror(errno));
    close_streams(&task->process);
}

// Its errors may never end: a master process of ssh keeps that pipe for good.
static bool is_running(const struct subprocess_task *task) {
    return task->process.output >= 0;
}

static void read_stream(int *stream, struct buffer *into, size_t limit) {
    char bytes[1 << 16];
    ssize_t length = TEMP_FAILURE_RETRY(read(*stream, bytes, sizeof bytes));
    if (length > 0 && into->size < limit)
        buffer_append(into, bytes, length);
    else
        descriptor_release(stream);
}

// Waits for running tasks to write something, and takes it. Returns how many still run.
static size_t read_tasks(struct subprocess_task *tasks, size_t count, nanos until, size_t limit) {
    struct pollfd watched[2 * SUBPROCESS_TASKS_AT_ONCE];
    struct subprocess_task *running[SUBPROCESS_TASKS_AT_ONCE];
    size_t before = 0, after = 0;
    for (struct subprocess_task *task = tasks; task < tasks + count; task++)
        if (is_running(task)) {
            watched[2 * before] = (struct pollfd){task->process.output, POLLIN, 0};
            watched[2 * before + 1] = (struct pollfd){task->process.errors, POLLIN, 0};
            running[before++] = task;
        }
    if (before)
        poll(watched, 2 * before, clock_timeout(until));
    for (size_t i = 0; i < before; i++) {
        struct subprocess_task *task = running[i];
        if (watched[2 * i].revents)
            read_stream(&task->process.output, &task->output, limit);
        if (watched[2 * i + 1].revents)
            read_stream(&task->process.errors, &task->errors, limit);
        if (is_running(task))
            after++;
        else
            close_streams(&task->process);
    }
    return after;
}

static void reap_tasks(struct subprocess_task *tasks, size_t count) {
    nanos deadline = clock_now() + EXIT_TIME;
    for (struct subprocess_task *task = tasks; task < tasks + count; task++) {
        while (!subprocess_has_ended(&task->process) && clock_now() < deadline)
            clock_pause(EXIT_POLL_INTERVAL);
        if (subprocess_has_ended(&task->process))
            subprocess_wait(&task->process);
    }
}

static void kill_task(const struct subprocess_task *task) {
    if (!subprocess_has_ended(&task->process))
        kill(task->process.pid, SIGKILL);
}

static void end_tasks(struct subprocess_task *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (is_running(&tasks[i]))
            kill_task(&tasks[i]);
    reap_tasks(tasks, count);
    for (size_t i = 0; i < count; i++)
        kill_task(&tasks[i]);
    reap_tasks(tasks, count);
    for (size_t i = 0; i < count; i++)
        subprocess_leave(&tasks[i].process);
}

void subprocess_run_all(struct subprocess_task *tasks, size_t count,
                        struct subprocess_limits limits) {
    size_t started = 0, ended = 0, limit = limits.stream_bytes ?: DEFAULT_STREAM_BYTES;
    do {
        while (started < MIN(count, ended + SUBPROCESS_TASKS_AT_ONCE))
            start_task(&tasks[started++]);
        nanos until = MIN(limits.deadline, clock_now() + PROGRESS_INTERVAL);
        ended = started - read_tasks(tasks, started, until, limit);
        if (limits.on_wait && count)
            limits.on_wait(ended, count);
    } while (ended < count && clock_now() < limits.deadline);
    // The caller may have been held up past the deadline while the answers came in time.
    read_tasks(tasks, started, limits.deadline, limit);
    end_tasks(tasks, started);
}

void subprocess_task_release(struct subprocess_task *task) {
    command_line_release(&task->line);
    buffer_release(&task->output);
    buffer_release(&task->errors);
}

static char *take_output(struct subprocess_task *task, nanos deadline) {
    subprocess_run_all(task, 1, (struct subprocess_limits){.deadline = deadline});
    return buffer_take(&task->output);
}

char *subprocess_output(const char *const *words, nanos deadline) {
    AUTO(subprocess_task_release) struct subprocess_task task = {0};
    command_line_add_all(&task.line, words);
    return take_output(&task, deadline);
}

char *subprocess_function_output(void (*function)(const void *argument), const void *argument,
                                 nanos deadline) {
    AUTO(subprocess_task_release)
    struct subprocess_task task = {.function = function, .argument = argument};
    return take_output(&task, deadline);
}
