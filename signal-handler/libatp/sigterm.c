#include "signal-handler/libatp/sigterm.h"

#include "common/memory.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/state.h"

#define LONGEST_WAIT (2 * SECOND)

void sigterm_announce(bool fatal) {
    if (!rank_is_active() || !agent_client_is_joined())
        return;
    rank.shm->terminated_at = clock_now();
    agent_client_notify(&rank.shm->events[EVENT_SIGTERM],
                        fatal ? MIN(LONGEST_WAIT, rank.settings.max_analysis_time) : 0);
}
