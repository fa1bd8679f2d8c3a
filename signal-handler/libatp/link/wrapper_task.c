#include "signal-handler/libatp/link/wrapper_task.h"

#include <poll.h>
#include <stdlib.h>

#include "common/container.h"
#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/shm/agent_protocol.h"

static pid_t task;

bool wrapper_task_identify(void) {
    uint64_t pid;
    if (!text_number(getenv("SLURM_TASK_PID"), INT_MAX, &pid) || (pid_t)pid != getpid())
        return false;
    launch_identify(environ, getpid(), &rank.launch);
    rank.container = container_mark();
    task = launcher_starts_steps(rank.launch.launcher) ? getpid() : 0;
    return task != 0;
}

void wrapper_task_announce_sigterm(bool is_fatal) {
    int connection = task == getpid() ? agent_client_connect() : -1;
    if (connection < 0)
        return;
    log_pieces("got SIGTERM in the rank's place", NULL);
    nanos deadline =
        clock_now() + MIN(sigterm_patience(&rank.launch), rank.settings.max_analysis_time);
    bool is_sent = trusted_peer(connection) &&
                   send(connection, &(char){MESSAGE_SIGTERM}, 1, MSG_NOSIGNAL) == 1;
    while (is_sent && is_fatal && clock_now() < deadline &&
           poll(&(struct pollfd){connection, POLLIN, 0}, 1, clock_timeout(deadline)) <= 0)
        continue;
    close(connection);
}
