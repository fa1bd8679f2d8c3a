// Starts the recorder for MPI.
#include <link.h>
#include <sys/mman.h>

#include "signal-handler/recorder/mpi/comms.h"
#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/thread_record.h"
#include "signal-handler/recorder/trace/events.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines it
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// Loading and starting the recorder has mapped pages of its file that it will not read again.
static void unmap_used_pages(void) {
    char *start = (char *)&__ehdr_start;
    const ElfW(Phdr) *segment = (const void *)(start + __ehdr_start.e_phoff);
    size_t end = 0;
    for (int i = 0; i < __ehdr_start.e_phnum; i++, segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            break;
        if (segment->p_type == PT_LOAD)
            end = segment->p_vaddr + segment->p_memsz;
    }
    madvise(start, end, MADV_DONTNEED);
}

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
#ifdef TRACING
    trace_start(host);
#endif
    unmap_used_pages();
    return true;
}
