// What atp.h offers, and the names by which Fortran calls it.
#include <errno.h>
#include <stdlib.h>

#include "common/proc.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/state.h"

#pragma GCC visibility push(default)
#include "signal-handler/atp.h"
#pragma GCC visibility pop

void atp_progress(void) {
    struct rank_shm *shm = rank.shm;
    if (!shm)
        return;
    // Threads may overwrite each other's counts: any change will do.
    atomic_store_explicit(&shm->own_progress, shm->own_progress + 1, memory_order_relaxed);
    if (!rank.life.counted && rank.life.phase == PHASE_LOADED)
        shm->counted = rank.life.counted = true;
}

void atp_dump(void) {
    if (!rank_is_active())
        return;
    int saved = errno;
    struct obstacle obstacle;
    if (agent_client_join(&obstacle))
        agent_client_notify(EVENT_DUMP, rank.settings.max_analysis_time);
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
