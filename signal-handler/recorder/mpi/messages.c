#include "signal-handler/recorder/mpi/messages.h"

uint32_t peer_search(uint32_t rank) {
    enum { PROBES = 16, STEP = 37 };
    uint32_t wanted = rank + 1;
    for (uint32_t i = 0; i < PROBES; i++) {
        uint32_t at = (peer_home(rank) + i * STEP) % PEER_LIMIT;
        volatile uint32_t *cell = &recorder.shm->peers[at];
        if (!*cell)
            __sync_bool_compare_and_swap(cell, 0, wanted);
        if (*cell == wanted)
            return at;
    }
    recorder.shm->inexact = true;
    return PEER_LIMIT;
}
