#include "signal-handler/libatp/signals.h"

#include <stdlib.h>
#include <string.h>

static bool are_emulated;

void signals_prepare(void) {
    const char *preloaded = getenv("LD_PRELOAD");
    are_emulated = preloaded && strstr(preloaded, "/vgpreload_core-");
}

bool signals_are_emulated(void) {
    return are_emulated;
}

// valgrind takes a queued signal with a fault's siginfo for a fault in its own code.
void signal_send_to_self(siginfo_t *info) {
    if (are_emulated ||
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), info->si_signo, info) != 0)
        raise(info->si_signo);
}
