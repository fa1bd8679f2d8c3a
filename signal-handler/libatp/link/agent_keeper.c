// The system calls are raw, since other tools may have wrapped the C library's.
#include "signal-handler/libatp/link/agent_keeper.h"

#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/syscalls.h"

bool agent_keeper_is_needed(void) {
    int is_subreaper = 0;
    syscall(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    return is_subreaper || getpid() == 1;
}

void agent_keeper_prepare(void) {
    syscall(SYS_prctl, PR_SET_NAME, "atp-keeper", 0, 0, 0);
    syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); // the agent's children may outlive it
    syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGCHLD, 0, 0, 0);
}

void agent_keeper_let_go(void) {
    syscall(SYS_chdir, "/");
    struct rlimit64 limit = {0};
    if (syscall(SYS_close_range, 0, ~0U, 0) != 0)
        syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    for (uint64_t descriptor = 0; descriptor < limit.rlim_cur; descriptor++)
        syscall(SYS_close, descriptor);
}

// It stays even without children: once the rank has called exec, its end would send a SIGCHLD.
void agent_keeper_serve(pid_t rank_pid) {
    uint64_t child_signal = 1ULL << (SIGCHLD - 1);
    while (syscall(SYS_getppid) == rank_pid)
        if (syscall(SYS_wait4, -1, NULL, WNOHANG, NULL) <= 0)
            syscall(SYS_rt_sigtimedwait, &child_signal, NULL, NULL, sizeof child_signal);
}
