#include "signal-handler/libatp/sigterm.h"

#include "common/memory.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/state.h"

#define LONGEST_WAIT (2 * SECOND)

void termination_announce(bool fatal) {
    if (!rank_is_active() || !agent_link_is_joined())
        return;
    rank.slot->terminated_at = clock_now();
    agent_link_notify(&rank.slot->termination,
                      fatal ? MIN(LONGEST_WAIT, rank.settings.max_analysis_time) : 0);
}
