#include "signal-handler/libatp/link/agent_client.h"

#include <string.h>

#include "common/container.h"
#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_spawn.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/link/tracer.h"
#include "signal-handler/libatp/state.h"

#define JOIN_PATIENCE SECOND
#define JOIN_RETRY_INTERVAL (MILLISECOND / 2)
#define TIDYING_PATIENCE SECOND
#define PMIX_PATIENCE (2 * SECOND)
#define ANSWER_CHECK_INTERVAL (50 * MILLISECOND)

enum { START_LIMIT = 4 };

static pid_t agent_pid;
static pid_t joined_as, started_by; // a forked child inherits these, but has done neither

static int open_socket(void) {
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

// Returns a socket that is connected or bound to the agent's address, or -1 with errno set.
static int open_agent_socket(bool as_listener) {
    struct sockaddr_un address;
    socklen_t size = agent_address(rank.launch.key, rank.container, &address);
    int opened = open_socket();
    if (opened < 0)
        return -1;
    if (as_listener ? bind(opened, (struct sockaddr *)&address, size) == 0
                    : connect(opened, (struct sockaddr *)&address, size) == 0)
        return opened;
    close(opened);
    return -1;
}

static int connect_to_agent(void) {
    return open_agent_socket(false);
}

static bool send_descriptor(int connection, char kind, int descriptor) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof descriptor)];
    } control = {.bytes = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    struct msghdr message = {.msg_iov = &(struct iovec){&kind, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
}

static bool hand_over_memory(int connection, struct obstacle *obstacle) {
    pid_t listener = trusted_peer(connection);
    if (listener <= 0)
        return obstacle_set(obstacle, OBSTACLE_FOREIGN_SOCKET);
    if (listener == agent_pid && agent_client_has_joined())
        return true;
    int memory = shared_memory_export();
    if (memory < 0)
        return obstacle_system(obstacle, OBSTACLE_MEMORY);
    bool sent = send_descriptor(connection, MESSAGE_SHM, memory) ||
                obstacle_system(obstacle, OBSTACLE_CONNECT);
    close(memory);
    if (!sent)
        return false;
    agent_pid = listener;
    joined_as = rank.pid;
    tracer_admit(agent_pid);
    log_pieces("joined the agent, pid ", log_number(agent_pid).text, NULL);
    return true;
}

static bool join_running_agent(struct obstacle *obstacle) {
    int connection = connect_to_agent();
    if (connection < 0)
        return obstacle_system(obstacle, OBSTACLE_CONNECT);
    bool joined = hand_over_memory(connection, obstacle);
    close(connection);
    return joined;
}

// No agent listens, or the one that did has just ended.
static bool means_no_agent(const struct obstacle *obstacle) {
    int error = obstacle->error;
    return obstacle->kind == OBSTACLE_CONNECT &&
           (error == ECONNREFUSED || error == ECONNRESET || error == EPIPE);
}

// The rank that binds the address starts the agent, and the others wait until that listens. An
// agent ends with its last rank, which may have come and gone before its starter could join.
static bool join_or_start(struct obstacle *obstacle) {
    int starts = 0;
    for (nanos deadline = clock_now() + JOIN_PATIENCE; !join_running_agent(obstacle);) {
        if (!means_no_agent(obstacle))
            return false;
        if (!container_has_own_proc())
            return obstacle_set(obstacle, OBSTACLE_FOREIGN_PROC);
        if (starts == START_LIMIT)
            return obstacle_set(obstacle, OBSTACLE_AGENT_FAILED);
        if (clock_now() > deadline)
            return obstacle_set(obstacle, OBSTACLE_AGENT_SILENT);
        int listener = open_agent_socket(true);
        if (listener < 0) {
            clock_pause(JOIN_RETRY_INTERVAL);
            continue;
        }
        log_pieces("starting this host's agent", NULL);
        if (!agent_spawn(listener, obstacle))
            return false;
        started_by = rank.pid;
        starts++;
        deadline = clock_now() + JOIN_PATIENCE;
    }
    return true;
}

static bool agent_pid_exists(void) {
    return agent_client_has_joined() && kill(agent_pid, 0) == 0;
}

bool agent_client_join(struct obstacle *obstacle) {
    shared_memory_update();
    if (atomic_exchange(&rank.shm->refused, 0) == FLAG_SET) {
        log_pieces("the agent has taken another process for this rank; joining again", NULL);
        rank.shm->released = 0;
        joined_as = 0;
    }
    if (join_or_start(obstacle))
        return true;
    // A rank that is out of descriptors can still signal the agent that it knows.
    return obstacle->kind == OBSTACLE_CONNECT && agent_pid_exists();
}

void agent_client_share_trace(int memory) {
    int connection = connect_to_agent();
    if (connection < 0)
        return;
    if (trusted_peer(connection) > 0)
        send_descriptor(connection, MESSAGE_TRACE, memory);
    close(connection);
}

void agent_client_leave(void) {
    shared_memory_abandon();
    agent_client_wake();
    agent_pid = joined_as = started_by = 0;
}

void agent_client_see_out(void) {
    pid_t agent = agent_client_has_joined() ? agent_pid : 0;
    agent_client_leave();
    for (nanos deadline = clock_now() + TIDYING_PATIENCE;
         agent && kill(agent, 0) == 0 && clock_now() < deadline;)
        clock_pause(JOIN_RETRY_INTERVAL);
}

bool agent_client_has_joined(void) {
    return joined_as && joined_as == rank.pid;
}

bool agent_client_started_agent(void) {
    return agent_client_has_joined() && started_by == rank.pid;
}

bool agent_client_is_alive(void) {
    // A dead agent can stay a zombie, which kill() would find, but its socket is gone.
    int connection = connect_to_agent();
    if (connection < 0)
        return errno != ECONNREFUSED && agent_pid_exists();
    bool same = trusted_peer(connection) == agent_pid;
    close(connection);
    return same;
}

void agent_client_wake(void) {
    if (agent_pid > 0 && kill(agent_pid, WAKE_SIGNAL) == 0)
        kill(agent_pid, SIGCONT);
}

static bool awaits_answer(enum rank_event_kind event) {
    return rank.shm->events[event] == EVENT_RAISED && rank.shm->refused != FLAG_SET &&
           rank_shm_is_intact(rank.shm);
}

void agent_client_notify(enum rank_event_kind event, nanos patience) {
    shared_memory_update();
    rank.shm->events[event] = EVENT_RAISED;
    agent_client_wake();
    for (nanos deadline = clock_now() + patience; awaits_answer(event) && clock_now() < deadline;) {
        futex_wait(&rank.shm->events[event], EVENT_RAISED,
                   MIN(ANSWER_CHECK_INTERVAL, deadline - clock_now()));
        if (!awaits_answer(event) || !agent_client_is_alive())
            break;
        agent_client_wake();
    }
}

void agent_client_end_profile(void) {
    if (!rank_is_active() || !agent_client_has_joined())
        return;
    bool is_profiled = rank.settings.profile || rank.shm->profiled == FLAG_SET;
    if (is_profiled && !atomic_exchange(&rank.life.profile_ended, true))
        agent_client_notify(EVENT_PROFILE_END, rank.settings.max_analysis_time);
}

static void await_cleared(_Atomic uint32_t *flag, nanos deadline) {
    while (*flag == FLAG_SET && clock_now() < deadline)
        futex_wait(flag, FLAG_SET, deadline - clock_now());
}

void agent_client_await_pmix(bool is_leaving) {
    if (!rank_is_active())
        return;
    int saved = errno;
    if (is_leaving)
        futex_post(&rank.shm->pmix.closed, FLAG_SET);
    if (rank.shm->pmix.asking == FLAG_SET)
        log_pieces("waiting for an answer of PMIx", NULL);
    nanos deadline = clock_now() + PMIX_PATIENCE;
    await_cleared(&rank.shm->pmix.asking, deadline);
    if (is_leaving)
        await_cleared(&rank.shm->pmix.must_finalize, deadline);
    errno = saved;
}
