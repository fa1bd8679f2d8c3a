#include "signal-handler/libatp/agent_client.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/memory.h"
#include "signal-handler/libatp/state.h"

static pid_t agent_pid, joined_as;

enum { SPAWN_STACK = 16 << 10, ENVIRONMENT_LIMIT = 8192 };

struct spawn {
    char stacks[2][SPAWN_STACK];
    char *environment[ENVIRONMENT_LIMIT];
    char path[PATH_MAX];
    int socket;
    bool failed;
};

// The two functions below run in the rank's memory, as after vfork. They make raw system calls,
// since the libc names may be wrapped by other tools.
static int become_agent(void *argument) {
    struct spawn *spawn = argument;
    char *arguments[] = {"atp-agent", NULL};
    // SO_PEERCRED gives the pid that called listen, which is how ranks learn the agent's.
    syscall(SYS_listen, spawn->socket, SOMAXCONN);
    syscall(SYS_dup2, spawn->socket, AGENT_SOCKET);
    syscall(SYS_fcntl, AGENT_SOCKET, F_SETFD, 0);
    for (int standard = 0; standard < AGENT_SOCKET; standard++)
        syscall(SYS_close, standard);
    syscall(SYS_execve, spawn->path, arguments, spawn->environment);
    spawn->failed = true;
    return 0;
}

static int detach_agent(void *argument) {
    struct spawn *spawn = argument;
    syscall(SYS_setsid);
    if (clone(become_agent, spawn->stacks[1] + SPAWN_STACK, CLONE_VM | CLONE_VFORK | SIGCHLD,
              spawn) < 0)
        spawn->failed = true;
    return 0;
}

// The agent is a grandchild, and the child between has no exit signal. So the application gets
// no SIGCHLD, its wait() finds nothing, and no atfork handler runs.
static bool start_agent(int socket) {
    struct spawn *spawn =
        mmap(NULL, sizeof *spawn, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (spawn == MAP_FAILED)
        return false;
    spawn->socket = socket;
    stpcpy(stpcpy(spawn->path, rank.private_dir), "/atp-agent");
    size_t count = 0;
    for (char **entry = environ; entry && *entry && count + 1 < ENVIRONMENT_LIMIT; entry++)
        if (strncmp(*entry, "LD_PRELOAD=", 11) != 0 && strncmp(*entry, "LD_AUDIT=", 9) != 0)
            spawn->environment[count++] = *entry;

    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t child =
        clone(detach_agent, spawn->stacks[0] + SPAWN_STACK, CLONE_VM | CLONE_VFORK, spawn);
    if (child > 0)
        waitpid(child, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    bool started = child > 0 && !spawn->failed;
    munmap(spawn, sizeof *spawn);
    return started;
}

static int open_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

// Returns a connected socket, or -1 with errno set.
static int connect_to_agent(void) {
    struct sockaddr_un address;
    socklen_t size = agent_address(rank.shm->launch.key, &address);
    int link = open_socket();
    if (link < 0 || connect(link, (struct sockaddr *)&address, size) == 0)
        return link;
    int cause = errno;
    close(link);
    errno = cause;
    return -1;
}

static int connect_or_start(void) {
    struct sockaddr_un address;
    socklen_t size = agent_address(rank.shm->launch.key, &address);
    // Another rank may be between its bind and its agent's listen.
    for (nanos deadline = clock_now() + SECOND; clock_now() < deadline;) {
        int link = connect_to_agent();
        if (link >= 0 || errno != ECONNREFUSED)
            return link;
        int listener = open_socket();
        bool elected = bind(listener, (struct sockaddr *)&address, size) == 0;
        bool started = elected && start_agent(listener);
        close(listener);
        if (elected)
            return started ? connect_to_agent() : -1;
        clock_pause(MILLISECOND / 2);
    }
    return -1;
}

// Puts shared memory under the shared memory, at the same address and with the same contents.
static int share_shm(void) {
    // Growing a memfd past `ulimit -f` would raise SIGXFSZ.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_max < sizeof *rank.shm)
        return -1;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    bool too_low = limit.rlim_cur < sizeof *rank.shm;
    if (too_low)
        setrlimit(RLIMIT_FSIZE, &raised);
    int memory = memfd_create("atp-slot", MFD_CLOEXEC);
    ssize_t used =
        rank.shm->recorder.threads_used ? sizeof *rank.shm : offsetof(struct rank_shm, recorder);
    if (memory >= 0 &&
        (write(memory, rank.shm, used) != used || ftruncate(memory, sizeof *rank.shm) != 0 ||
         mmap(rank.shm, sizeof *rank.shm, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, memory,
              0) == MAP_FAILED)) {
        close(memory);
        memory = -1;
    }
    if (too_low)
        setrlimit(RLIMIT_FSIZE, &limit);
    return memory;
}

static bool send_shm(int link) {
    int memory = share_shm();
    if (memory < 0)
        return false;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof memory)];
    } control = {.bytes = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &memory, sizeof memory);
    char kind = MESSAGE_SHM;
    struct msghdr message = {.msg_iov = &(struct iovec){&kind, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    bool sent = sendmsg(link, &message, MSG_NOSIGNAL) == 1;
    close(memory);
    return sent;
}

bool agent_client_ensure(void) {

    if (atomic_exchange(&rank.shm->refused, false)) {
        rank.shm->released = 0;
        joined_as = 0;
    }
    int link = connect_or_start();
    if (link < 0) // a rank that is out of descriptors can still signal the agent that it knows
        return joined_as == rank.pid && kill(agent_pid, 0) == 0;
    pid_t listener = trusted_peer(link);
    bool joined = listener && listener == agent_pid && joined_as == rank.pid;
    if (listener && !joined && send_shm(link)) {
        agent_pid = listener;
        joined_as = rank.pid;
        joined = true;
        // Yama keeps one allowed tracer, and MPI_Init may need that to be "any".
        if (rank.shm->phase == PHASE_LOADED)
            prctl(PR_SET_PTRACER, agent_pid);
    }
    close(link);
    return joined;
}

bool agent_client_is_alive(void) {
    // A dead agent can stay a zombie, which kill() would find, but its socket is gone.
    int link = connect_to_agent();
    if (link < 0)
        return errno != ECONNREFUSED && kill(agent_pid, 0) == 0;
    bool same = trusted_peer(link) == agent_pid;
    close(link);
    return same;
}

void agent_client_notify(struct rank_event *event, nanos patience) {
    uint32_t heard = event->heard;
    event->count++;
    agent_client_wake();
    for (nanos deadline = clock_now() + patience;
         event->heard == heard && !rank.shm->refused && clock_now() < deadline;) {
        futex_wait(&event->heard, heard, MIN(50 * MILLISECOND, deadline - clock_now()));
        if (event->heard != heard || !agent_client_is_alive())
            break;
        agent_client_wake();
    }
}

void agent_client_end_profile(void) {
    struct rank_shm *shm = rank.shm;
    if ((rank.settings.profile || shm->profiled) && rank_is_active() && agent_client_is_joined() &&
        !shm->events[EVENT_PROFILE_END].count)
        agent_client_notify(&shm->events[EVENT_PROFILE_END], rank.settings.max_analysis_time);
}

bool agent_client_is_joined(void) {
    return joined_as == rank.pid;
}

void agent_client_wake(void) {
    if (agent_pid > 0 && kill(agent_pid, WAKE_SIGNAL) == 0)
        kill(agent_pid, SIGCONT);
}
