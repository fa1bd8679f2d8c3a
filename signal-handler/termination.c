#include "signal-handler/termination.h"

#include "common/memory.h"
#include "signal-handler/agent_link.h"
#include "signal-handler/rank.h"

#define LONGEST_WAIT (2 * SECOND)

void termination_announce(bool fatal) {
    if (!rank_is_active() || !agent_link_is_joined())
        return;
    rank.slot->terminated_at = clock_now();
    agent_link_notify(&rank.slot->termination,
                      fatal ? MIN(LONGEST_WAIT, rank.settings.max_analysis_time) : 0);
}
