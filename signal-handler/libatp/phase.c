#include "signal-handler/libatp/phase.h"

#include "common/log.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/delivery/handler.h"
#include "signal-handler/libatp/init.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/state.h"

static bool advance(enum phase from, enum phase to) {
    static const char *const names[] = {[PHASE_LOADED] = "loaded",
                                        [PHASE_STARTING] = "starting",
                                        [PHASE_RUNNING] = "running",
                                        [PHASE_ENDING] = "ending",
                                        [PHASE_ENDED] = "ended"};
    uint32_t expected = from;
    if (!atomic_compare_exchange_strong(&rank.life.phase, &expected, to))
        return false;
    shared_memory_update();
    log_pieces("phase: ", names[to], NULL);
    return true;
}

bool phase_begin_start(void) {
    if (rank.life.phase == PHASE_LOADED) {
        init_become_rank();
        rank.life.counted = true;
    }
    return advance(PHASE_LOADED, PHASE_STARTING);
}

void phase_finish_start(bool succeeded, bool has_recorder) {
    int saved = errno;
    if (succeeded)
        rank.life.counted = rank.life.has_recorder = has_recorder;
    advance(PHASE_STARTING, succeeded ? PHASE_RUNNING : PHASE_LOADED);
    if (succeeded && rank_is_active()) {
        agent_client_wake();
        // By now an agent that can be loaded, but cannot serve, has shown that.
        if (agent_client_started_agent() && !agent_client_is_alive())
            warn_of_obstacle(&(struct obstacle){.kind = OBSTACLE_AGENT_DIED});
    }
    errno = saved;
}

bool phase_begin_end(void) {
    if (!advance(PHASE_RUNNING, PHASE_ENDING))
        return false;
    if (rank_is_active() && launcher_traits(rank.launch.launcher)->kills_agents)
        agent_client_wake(); // to tell the other hosts that it may go from now on
    agent_client_await_pmix(
        false); // the hosts that are to answer cannot end before this rank goes on
    return true;
}

void phase_finish_end(void) {
    if (!advance(PHASE_ENDING, PHASE_ENDED))
        return;
    agent_client_end_profile();
    agent_client_await_pmix(true);
}

void phase_skip_start(void) {
    if (rank.life.phase == PHASE_LOADED && atomic_exchange(&rank.life.counted, false))
        shared_memory_update();
}

void phase_abort(int exit_kind, int code, const char *message) {
    if (rank_is_active() && !handler_report_pending() && !rank_was_terminated(WINDING_DOWN))
        crash_report_exit(TRIGGER_ABORT, exit_kind, code, message);
}
