// A process that adopts orphans, as process 1 does, prints what it sees of its children. It goes on
// when the file "go" appears: to its end, or with the argument "crash" to a crash.
// With "subreaper" it becomes one, and runs the rest of its arguments.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int *volatile nowhere;

static void describe(const char *call, pid_t found) {
    printf("%s: %s\n", call, found < 0 ? strerror(errno) : found ? "a child" : "still running");
}

static void look_for_children(void) {
    sigset_t pending;
    sigpending(&pending);
    printf("SIGCHLD: %d\n", sigismember(&pending, SIGCHLD));
    describe("waitpid", waitpid(-1, NULL, WNOHANG));
    describe("wait", wait(NULL));
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (strcmp(argv[1], "subreaper") == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0)
        return execvp(argv[2], argv + 2);
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    look_for_children();
    if (strcmp(argv[1], "exec") == 0)
        return execl(argv[0], argv[0], "end", NULL);
    puts("ready");
    while (access("go", F_OK) != 0)
        usleep(10000);
    if (strcmp(argv[1], "crash") == 0)
        *nowhere = 1; // crash
    look_for_children();
    if (fork() == 0)
        _exit(fork() < 0);
    describe("child", wait(NULL));
    describe("orphan", wait(NULL));
    look_for_children();
    return 0;
}
