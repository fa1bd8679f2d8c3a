// atp-agent: started by libatp, one per job and host.
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <ucontext.h>

#include "common/error.h"
#include "common/subprocess.h"
#include "gather/agent/agentless.h"
#include "gather/agent/event_loop.h"
#include "gather/agent/step_end.h"
#include "gather/host/summons.h"
#include "signal-handler/shm/agent_protocol.h"

// The agent has inherited a rank's surroundings, and must neither hold nor suffer from them.
static void leave_the_job(void) {
    for (int standard = 0; standard < AGENT_SOCKET; standard++)
        dup2(open("/dev/null", O_RDWR), standard);
    descriptors_close_others(AGENT_SOCKET, -1);
    umask(077);
    mallopt(M_ARENA_MAX, 1); // or each thread would reserve 64 MiB of the job's `ulimit -v`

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

static void serve(void) {
    agent_serve(AGENT_SOCKET);
}

// `ulimit -s` may be too low for libdw, also as a hard limit. Threads take their default from it.
static void serve_with_enough_stack(void) {
    enum { STACK_SIZE = 8 << 20, ENOUGH = 2 << 20 };
    struct rlimit limit;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur >= ENOUGH) {
        serve();
        return;
    }
    static ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = NEW(char, STACK_SIZE), .ss_size = STACK_SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, serve, 0);
    swapcontext(&outer, &inner);
}

int main(int argc, char **argv) {
    if (argc == 5 && strcmp(argv[1], AGENTLESS_SNAPSHOT_OPTION) == 0)
        return agentless_snapshot(argv[2], argv[3], argv[4]);
    if (argc == 4 && strcmp(argv[1], SUMMONS_OPTION) == 0)
        return summons_deliver(argv[2], argv[3]);
    if (argc == 2 && text_among(argv[1], STEP_ENDED_OPTION " " STEP_FAILED_OPTION)) {
        umask(077);
        step_end_serve(strcmp(argv[1], STEP_FAILED_OPTION) == 0);
        return EXIT_SUCCESS;
    }
    int listening = 0;
    getsockopt(AGENT_SOCKET, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    if (argc > 1 || !listening)
        return error_print(EXIT_USAGE, "this program is started by ATP itself; see atp(7)");
    agent_confirm_start();
    leave_the_job();
    serve_with_enough_stack();
    return EXIT_SUCCESS;
}
