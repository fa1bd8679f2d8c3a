#include "signal-handler/libatp/link/hold.h"

#include <sys/prctl.h>

#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/state.h"

#define DEBUGGER_CHECK_INTERVAL (50 * MILLISECOND)
#define AGENT_CHECK_INTERVAL (200 * MILLISECOND)

EXPORTED volatile int atp_held;

static enum hold_end wait_for_release(_Atomic uint32_t *word, bool release, nanos deadline) {
    bool agent_lives = true;
    for (nanos next_check = clock_now() + AGENT_CHECK_INTERVAL;;) {
        uint32_t value = *word;
        if (value == release || !atp_held)
            return HOLD_RELEASED;
        if (!agent_lives)
            return HOLD_AGENT_DIED;
        if (clock_now() >= deadline)
            return HOLD_TIMED_OUT;
        if (value > 1 || !rank_shm_is_intact(rank.shm))
            return HOLD_OVERWRITTEN;
        futex_wait(word, value, MIN(DEBUGGER_CHECK_INTERVAL, deadline - clock_now()));
        if (*word != value || clock_now() < next_check)
            continue;
        next_check = clock_now() + AGENT_CHECK_INTERVAL;
        agent_lives = agent_client_is_alive();
        if (agent_lives)
            agent_client_wake();
    }
}

enum hold_end hold_until(_Atomic uint32_t *word, bool release, nanos deadline) {
    atp_held = 1;
    enum hold_end end = wait_for_release(word, release, deadline);
    atp_held = 0;
    return end;
}

void hold_admit_debuggers(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
}

void hold_at_start(void) {
    log_pieces("held before main", NULL);
    hold_admit_debuggers();
    hold_until(&rank.shm->held_at_start, false, INT64_MAX);
    rank.life.held_at_start = false;
    rank.shm->held_at_start = 0;
    log_pieces("going on to main", NULL);
}
