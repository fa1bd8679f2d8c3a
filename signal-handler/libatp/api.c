// What atp.h offers, and the names by which Fortran calls it.
#include <errno.h>
#include <stdlib.h>

#include "common/proc.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/state.h"

#pragma GCC visibility push(default)
#include "signal-handler/atp.h"
#pragma GCC visibility pop

void atp_progress(void) {
    struct slot *slot = rank.slot;
    // Threads may overwrite each other's counts: any change will do.
    atomic_store_explicit(&slot->own_progress, slot->own_progress + 1, memory_order_relaxed);
    if (!slot->counted && slot->phase == PHASE_BEFORE_MPI)
        slot->counted = true;
}

void atp_dump(void) {
    int saved = errno;
    if (rank_is_active() && agent_link_ensure())
        agent_link_notify(&rank.slot->dump, rank.settings.max_analysis_time);
    errno = saved;
}

int atp_memory(long long *resident, long long *size) {
    uint64_t own_resident, own_size;
    if (!proc_memory(0, &own_resident, &own_size))
        return -1;
    if (size)
        *size = (long long)own_size;
    if (resident)
        *resident = (long long)own_resident;
    return 0;
}

EXPORTED extern __typeof__(atp_progress) atp_progress_ __attribute__((alias("atp_progress")));
EXPORTED extern __typeof__(atp_dump) atp_dump_ __attribute__((alias("atp_dump")));
EXPORTED extern __typeof__(atp_memory) atp_memory_ __attribute__((alias("atp_memory")));
