#include "gather/agent/shelter.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "gather/agent/worker_process.h"

static void wake(int signal) {
}

static bool await_child_or_hangup(const sigset_t *mask) {
    return ppoll(&(struct pollfd){STDOUT_FILENO, 0, 0}, 1, NULL, mask) <= 0;
}

// A stop of the process group may have caught the child as it left, and the SIGCONT then misses it.
static int watch_child(pid_t child, sigset_t mask) {
    sigdelset(&mask, SIGCHLD);
    int status;
    do {
        if (waitpid(child, &status, WNOHANG | WUNTRACED) != child)
            continue;
        if (WIFEXITED(status))
            return WEXITSTATUS(status);
        if (!WIFSTOPPED(status))
            return error_print(EXIT_FAILURE, "the snapshot %s", describe_death(status).text);
        kill(child, SIGCONT);
    } while (await_child_or_hangup(&mask));
    return EXIT_FAILURE;
}

void shelter_enter(void) {
    sigset_t blocked, previous;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, &previous);
    signal(SIGCHLD, wake);
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        exit(error_print(EXIT_FAILURE, "the snapshot %s", describe_failed_start(errno).text));
    if (child > 0)
        _exit(watch_child(child, previous));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    setsid();
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &previous, NULL);
}
