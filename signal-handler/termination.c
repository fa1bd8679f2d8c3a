#include "signal-handler/termination.h"

#include "common/memory.h"
#include "signal-handler/agent_link.h"
#include "signal-handler/rank.h"

#define LONGEST_WAIT (2 * SECOND)
#define WINDING_DOWN (600 * SECOND) // a checkpoint may take this long

static _Atomic nanos told_at;

void termination_announce(bool fatal) {
    if (!rank_is_active() || !agent_link_is_joined())
        return;
    told_at = clock_now();
    agent_link_notify(&rank.slot->termination,
                      fatal ? MIN(LONGEST_WAIT, rank.settings.max_analysis_time) : 0);
}

bool termination_is_under_way(void) {
    return told_at && clock_now() < told_at + WINDING_DOWN;
}
