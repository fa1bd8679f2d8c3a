#include "signal-handler/libatp/link/agent_spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/futex.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_keeper.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

// Loading takes about a millisecond, unless the file system is slow.
#define LOAD_PATIENCE (2 * SECOND)
#define KEEPER_CHECK_INTERVAL (50 * MILLISECOND)

enum { SPAWN_STACK = 16 << 10, ENVIRONMENT_LIMIT = 8192, USUAL_STACK_LIMIT = 8 << 20 };

struct spawn {
    _Alignas(16) char stacks[2][SPAWN_STACK];
    char *environment[ENVIRONMENT_LIMIT];
    char path[PATH_MAX];
    int listener;
    int error_pipe; // the agent's standard error, or -1
    pid_t rank_pid;
    struct obstacle obstacle;
    bool failed;
    _Atomic uint32_t keeper_is_done;
};

// The functions from here to detach_agent run in the rank's memory, as after vfork. They make raw
// system calls, since other tools may have wrapped the C library's.
static void raise_soft_limit(int resource, uint64_t wanted) {
    struct rlimit64 limit;
    if (syscall(SYS_prlimit64, 0, resource, NULL, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = MIN(wanted, limit.rlim_max);
    syscall(SYS_prlimit64, 0, resource, &limit, NULL);
}

static void arrange_descriptors(const struct spawn *spawn) {
    // Either may have one of the numbers that are about to be replaced.
    long error_pipe = syscall(SYS_fcntl, spawn->error_pipe, F_DUPFD_CLOEXEC, AGENT_SOCKET + 1);
    syscall(SYS_dup3, spawn->listener, AGENT_SOCKET, 0);
    syscall(SYS_fcntl, AGENT_SOCKET, F_SETFD, 0);
    for (int standard = 0; standard < AGENT_SOCKET; standard++)
        syscall(SYS_close, standard);
    syscall(SYS_dup3, error_pipe, STDERR_FILENO, 0);
}

static int become_agent(void *argument) {
    struct spawn *spawn = argument;
    char *arguments[] = {AGENT_PROGRAM, NULL};
    raise_soft_limit(RLIMIT_STACK, USUAL_STACK_LIMIT);
    raise_soft_limit(RLIMIT_AS, RLIM64_INFINITY);
    raise_soft_limit(RLIMIT_NOFILE, RLIM64_INFINITY);
    // SO_PEERCRED gives the pid that called listen, which is how ranks learn the agent's.
    syscall(SYS_listen, spawn->listener, SOMAXCONN);
    arrange_descriptors(spawn);
    syscall(SYS_execve, spawn->path, arguments, spawn->environment);
    spawn->failed = !obstacle_system(&spawn->obstacle, OBSTACLE_EXEC);
    return 0;
}

static int detach_agent(void *argument) {
    struct spawn *spawn = argument;
    syscall(SYS_setsid);
    if (clone(become_agent, spawn->stacks[1] + SPAWN_STACK, CLONE_VM | CLONE_VFORK | SIGCHLD,
              spawn) < 0)
        spawn->failed = !obstacle_system(&spawn->obstacle, OBSTACLE_CLONE);
    return 0;
}

static int keep_agent(void *argument) {
    struct spawn *spawn = argument;
    agent_keeper_prepare();
    detach_agent(spawn);
    agent_keeper_let_go();
    futex_post(&spawn->keeper_is_done, true);
    agent_keeper_serve(spawn->rank_pid);
    return 0;
}

// The child has no exit signal, and the agent is a grandchild. So the application gets no SIGCHLD,
// its wait() finds nothing, and no atfork handler runs.
static bool run_child(struct spawn *spawn) {
    char *stack = spawn->stacks[0] + SPAWN_STACK;
    bool stays = agent_keeper_is_needed();
    pid_t child = stays ? clone(keep_agent, stack, 0, spawn)
                        : clone(detach_agent, stack, CLONE_VM | CLONE_VFORK, spawn);
    if (child < 0)
        return obstacle_system(&spawn->obstacle, OBSTACLE_CLONE);
    while (!spawn->keeper_is_done && waitpid(child, NULL, __WCLONE | (stays ? WNOHANG : 0)) == 0)
        futex_wait(&spawn->keeper_is_done, false, KEEPER_CHECK_INTERVAL);
    return !spawn->failed;
}

static void copy_environment(struct spawn *spawn) {
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count + 1 < ENVIRONMENT_LIMIT; entry++)
        if (!text_among(*entry, "LD_PRELOAD=* LD_AUDIT=*"))
            spawn->environment[count++] = *entry;
}

// The memory is shared, for a keeper to answer in.
static bool execute_agent(int listener, int error_pipe, struct obstacle *obstacle) {
    struct spawn *spawn =
        mmap(NULL, sizeof *spawn, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (spawn == MAP_FAILED)
        return obstacle_system(obstacle, OBSTACLE_CLONE);
    spawn->listener = listener;
    spawn->error_pipe = error_pipe;
    spawn->rank_pid = getpid();
    stpcpy(stpcpy(spawn->path, rank.private_dir), "/" AGENT_PROGRAM);
    copy_environment(spawn);

    sigset_t previous = signals_block_all();
    bool started = run_child(spawn);
    if (!started)
        *obstacle = spawn->obstacle;
    signals_restore(&previous);
    munmap(spawn, sizeof *spawn);
    return started;
}

// Keeps the last line that is not empty. `length` is that of the line in progress.
static void keep_last_line(struct obstacle *obstacle, size_t *length, char next) {
    if (next == '\n') {
        *length = 0;
    } else if (*length + 1 < sizeof obstacle->last_words) {
        obstacle->last_words[(*length)++] = next;
        obstacle->last_words[*length] = '\0';
    }
}

// Reads the agent's standard error up to the zero byte of agent_confirm_start().
static bool await_confirmation(int error_pipe, struct obstacle *obstacle) {
    obstacle_set(obstacle, OBSTACLE_AGENT_FAILED);
    size_t length = 0;
    for (nanos deadline = clock_now() + LOAD_PATIENCE; clock_now() < deadline;) {
        if (poll(&(struct pollfd){error_pipe, POLLIN, 0}, 1, clock_timeout(deadline)) <= 0)
            continue;
        char bytes[256];
        ssize_t count = read(error_pipe, bytes, sizeof bytes);
        if (count == 0)
            return false;
        for (ssize_t i = 0; i < count; i++) {
            if (!bytes[i])
                return true;
            keep_last_line(obstacle, &length, bytes[i]);
        }
    }
    return true;
}

bool agent_spawn(int listener, struct obstacle *obstacle) {
    int ends[2];
    bool has_pipe = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0; // the agent can do without
    bool started = execute_agent(listener, has_pipe ? ends[1] : -1, obstacle);
    close(listener);
    if (has_pipe) {
        close(ends[1]);
        started = started && await_confirmation(ends[0], obstacle);
        close(ends[0]);
    }
    return started;
}
