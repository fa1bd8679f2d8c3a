// Starts the recorder for MPI.
#include "signal-handler/recorder/mpi/comms.h"
#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/thread_record.h"

__attribute__((visibility("default"))) bool atp_recorder_start(const struct recorder_host *host) {
    recorder.shm = host->shm;
    recorder.recording = host->record;
    int level;
    if (!abi_load(host) || abi.Query_thread(&level) != MPI_SUCCESS || !thread_record_start())
        return false;
    recorder.shm->threaded = recorder.threaded = level == MPI_THREAD_MULTIPLE;
    if (recorder.recording) {
        abi_publish(host);
        comms_start();
        sizes_start(host);
    }
    return true;
}
