#include "debugger-glue/host/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"
#include "debugger-glue/gdb/host_protocol.h"

#define QUIT_TIME (5 * SECOND)

struct relay {
    pid_t gdb, rank;
    uint64_t start;
    int commands;
};

// gdb inherits that SIGPIPE is ignored: if it died of one, its breakpoints would stay in the rank.
__attribute__((noreturn)) static void become_gdb(char *const *words, int commands) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0); // so that an interrupt reaches its shell commands too, as on a terminal
    dup2(commands, STDIN_FILENO);
    execv(words[0], words);
    struct error error;
    error_system(&error, "cannot run %s", words[0]);
    _exit(error_print(EXIT_FAILURE, "%s", error.text));
}

static void stop_rank(const struct relay *relay) {
    char status[4096];
    if (!relay->rank || !proc_is_running(relay->rank, relay->start))
        return;
    file_peek(proc_path(relay->rank, "status").text, status, sizeof status);
    bool blocked = proc_status_field(status, "SigBlk", 16) >> (STOP_SIGNAL - 1) & 1;
    bool stands = strstr(status, "\nState:\tt") != NULL;
    if (proc_status_field(status, "TracerPid", 10) && !(blocked && stands))
        kill(relay->rank, blocked ? SIGSTOP : STOP_SIGNAL);
}

static bool pass_input(const struct relay *relay) {
    char bytes[4096];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes), start = 0;
    for (ssize_t at = 0; at <= size; at++) {
        if (at < size && bytes[at] != RELAY_INTERRUPT_GDB && bytes[at] != RELAY_STOP_RANK)
            continue;
        file_write_all(relay->commands, bytes + start, at - start);
        start = at + 1;
        if (at < size && bytes[at] == RELAY_INTERRUPT_GDB)
            killpg(relay->gdb, SIGINT);
        else if (at < size)
            stop_rank(relay);
    }
    return size > 0;
}

// If gdb quits while the rank runs, it leaves a breakpoint of its own in the loader, and the rank
// dies at its next dlopen or dlclose (seen with gdb 13). So the rank is stopped first. gdb then
// reads the end of its input, unless a command keeps it busy.
static void hang_up(struct relay *relay) {
    descriptor_release(&relay->commands);
    nanos deadline = clock_now() + QUIT_TIME;
    for (; waitpid(relay->gdb, NULL, WNOHANG) == 0; clock_pause(SECOND / 10)) {
        struct proc_stat stat;
        if (relay->rank && proc_stat(relay->rank, &stat) && !strchr("tZ", stat.state)) {
            stop_rank(relay);
        } else if (clock_now() > deadline) {
            killpg(relay->gdb, SIGTERM);
            deadline = clock_now() + QUIT_TIME;
        }
    }
}

static void serve(struct relay *relay, int signals) {
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    for (bool wanted = true; wanted && poll(sources, COUNT_OF(sources), -1) > 0;) {
        struct signalfd_siginfo signal = {.ssi_signo = SIGCHLD};
        if (sources[1].revents && read(signals, &signal, sizeof signal) > 0 &&
            waitpid(relay->gdb, NULL, WNOHANG) != 0)
            return;
        wanted = signal.ssi_signo == SIGCHLD && (!sources[0].revents || pass_input(relay));
    }
    hang_up(relay);
}

bool relay_run(char *const *gdb, pid_t rank, uint64_t start, struct error *error) {
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGHUP);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    AUTO_CLOSE int signals = signalfd(-1, &watched, SFD_CLOEXEC);
    int commands[2];
    struct relay relay = {.rank = rank, .start = start};
    if (signals < 0 || pipe2(commands, O_CLOEXEC) != 0 || (relay.gdb = fork()) < 0)
        return error_system(error, "cannot run %s", gdb[0]);
    if (relay.gdb == 0)
        become_gdb(gdb, commands[0]);
    close(commands[0]);
    relay.commands = commands[1];
    serve(&relay, signals);
    descriptor_release(&relay.commands);
    return true;
}
