// atp-agent: started by libatp, one per job and host.
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/error.h"
#include "gather/agent/agentless.h"
#include "gather/agent/event_loop.h"
#include "gather/protocol/unix_socket.h"
#include "signal-handler/shm/rank_shm.h"

// The agent has inherited a rank's surroundings, and must neither hold nor suffer from them.
static void leave_the_job(void) {
    for (int standard = 0; standard < AGENT_SOCKET; standard++)
        dup2(open("/dev/null", O_RDWR), standard);
    descriptors_close_others(AGENT_SOCKET, -1);
    umask(077);

    // Launchers signal everything in sight, and the agent's work starts when they do.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);

    cpu_set_t everywhere;
    memset(&everywhere, 0xff, sizeof everywhere);
    sched_setaffinity(0, sizeof everywhere, &everywhere);
    static const int limits[] = {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct rlimit limit;
        if (getrlimit(limits[i], &limit) == 0)
            setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

int main(int argc, char **argv) {
    if (argc == 5 && strcmp(argv[1], AGENTLESS_SNAPSHOT_OPTION) == 0)
        return agentless_snapshot(argv[2], argv[3], argv[4]);
    int listening = 0;
    getsockopt(AGENT_SOCKET, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    if (argc > 1 || !listening)
        return error_print(EXIT_USAGE, "this program is started by ATP itself; see atp(7)");
    agent_confirm_start();
    leave_the_job();
    agent_serve(AGENT_SOCKET);
    return EXIT_SUCCESS;
}
