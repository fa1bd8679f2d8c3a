#include "signal-handler/libatp/link/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/log.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

enum { PROBE_STACK = 2048 };

struct probe {
    char path[64];
    bool is_refused;
};

// Runs in the rank's memory, as after vfork. Reading this file takes the right to trace.
static int try_to_read(void *argument) {
    struct probe *probe = argument;
    char first;
    long file = syscall(SYS_openat, AT_FDCWD, probe->path, O_RDONLY);
    probe->is_refused = file >= 0 && syscall(SYS_read, file, &first, 1) < 0 && errno == EPERM;
    return 0;
}

// The setting cannot be read, so a child tries it: to Yama that is as foreign as any process. It
// has no exit signal, so the application does not notice it.
static bool refuses_strangers(void) {
    _Alignas(16) char stack[PROBE_STACK];
    struct probe probe = {.is_refused = false};
    stpcpy(stpcpy(stpcpy(probe.path, "/proc/"), log_number(rank.pid).text), "/personality");
    sigset_t previous = signals_block_all();
    pid_t child = clone(try_to_read, stack + sizeof stack, CLONE_VM | CLONE_VFORK, &probe);
    if (child > 0)
        waitpid(child, NULL, __WCLONE);
    signals_restore(&previous);
    return probe.is_refused;
}

// There is room for one tracer. From MPI_Init on that may be "any", which MPI needs to copy between
// ranks, and which admits the agent as well.
void tracer_admit(pid_t agent) {
    if (rank.life.phase == PHASE_LOADED || refuses_strangers())
        prctl(PR_SET_PTRACER, agent);
}
