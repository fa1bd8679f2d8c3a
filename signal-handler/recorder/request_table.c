#include "signal-handler/recorder/request_table.h"

uint32_t request_search(uint64_t key) {
    const struct recorder_shm *shm = recorder.shm;
    for (uint32_t probe = 0; probe < PROBE_LIMIT; probe++)
        if (shm->request_keys[probe_index(key, probe)] == key)
            return probe_index(key, probe);
    return NO_REQUEST;
}
