#include "signal-handler/libatp/hold.h"

#include "common/memory.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/state.h"
#include <sys/prctl.h>

EXPORTED volatile int atp_held;

void hold_while(_Atomic uint32_t *word, uint32_t value, nanos deadline) {
    atp_held = 1;
    for (unsigned looks = 1; *word == value && atp_held && clock_now() < deadline; looks++) {
        futex_wait(word, value, MIN(50 * MILLISECOND, deadline - clock_now()));
        if (*word != value || looks % 4)
            continue;
        if (!agent_client_is_alive())
            break;
        agent_client_wake();
    }
    atp_held = 0;
}

void hold_admit_debuggers(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

void hold_at_start(void) {
    hold_admit_debuggers();
    hold_while(&rank.shm->held_at_start, 1, INT64_MAX);
    rank.shm->held_at_start = 0;
}
