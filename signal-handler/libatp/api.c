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
    struct rank_shm *shm = rank.shm;
    // Threads may overwrite each other's counts: any change will do.
    atomic_store_explicit(&shm->own_progress, shm->own_progress + 1, memory_order_relaxed);
    if (!shm->counted && shm->phase == PHASE_LOADED)
        shm->counted = true;
}

void atp_dump(void) {
    int saved = errno;
    if (rank_is_active() && agent_client_ensure())
        agent_client_notify(&rank.shm->events[EVENT_DUMP], rank.settings.max_analysis_time);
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
