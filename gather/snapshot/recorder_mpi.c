#include "gather/snapshot/recorder_mpi.h"

#include "gather/snapshot/recorder/reader.h"
#include "tree-merge/model/intern.h"

enum { RECENT_JOB_LIMIT = 4096 }; // larger jobs report no recent calls

static void add_recent(struct recorder_reader *reader, const struct thread_record *thread) {
    uint64_t calls = thread_calls(thread);
    for (uint32_t age = 0; age < MIN(calls, RING_SIZE); age++) {
        const struct operation *operation = &thread->ring[(calls - 1 - age) % RING_SIZE];
        struct comm_record record = reader_describe(reader, operation);
        record.kind = RECORD_RECENT;
        record.number = age;
        reader_set_call(reader, &record, call_key(operation->call, operation->site));
        if (operation->call)
            reader_add(reader, &record);
    }
}

// MPI_Init and MPI_Finalize are collectives too.
static void add_phase(struct recorder_reader *reader, const char *call, uint64_t comm,
                      uint64_t number, bool waits) {
    struct comm_record record = {
        .kind = RECORD_COLLECTIVE, .comm = comm, .number = number, .call = intern(call)};
    reader_add(reader, &record);
    record.kind = RECORD_JOIN;
    record.incomplete = true;
    if (waits)
        reader_add(reader, &record);
}

// A tool's MPI_Finalize, or a callback of MPI_COMM_SELF, may work and communicate before the
// library's own begins.
static bool is_before_finalize(const struct recorder_reader *reader) {
    const struct thread_record *first = reader->recorder->threads;
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == first->tid)
            return first->frame || (thread->signature.in_user_code && !thread->signature.in_mpi);
    return false;
}

void recorder_read(struct report *report, struct record_builder *builder, struct rank_capture *rank,
                   struct recorder_activity activity) {
    struct shm_view *shm = rank->target.shm;
    struct rank_status status = shm_status(shm);
    enum phase phase = status.phase;
    const struct recorder_shm *recorder = shm_recorder(shm);
    if (!shm || status.overwritten || status.is_worker || (phase >= PHASE_RUNNING && !recorder))
        return;
    struct recorder_reader reader = {builder, rank, recorder, .job_size = shm_launch(shm)->size};
    rankset_add(&report->flags[RANK_RECORDED], rank->target.rank);
    rankset_add(&report->flags[RANK_ITEMIZED], rank->target.rank);
    if (phase < PHASE_RUNNING) {
        reader_add(&reader, &(struct comm_record){RECORD_MEMBER, .comm = RECORD_START,
                                                  .number = reader.job_size});
        if (phase == PHASE_STARTING)
            add_phase(&reader, "MPI_Init", RECORD_START, 1, true);
        return;
    }
    reader.threads = shared_count(&recorder->threads_used, MPI_THREAD_LIMIT);
    if (shared_flag(&recorder->inexact))
        rankset_add(&report->flags[RANK_INEXACT], rank->target.rank);
    reader_add_comms(&reader);
    bool waits = reader_add_operations(&reader, activity.polls);
    if (phase > PHASE_ENDING || (phase == PHASE_ENDING && !is_before_finalize(&reader)))
        add_phase(&reader, "MPI_Finalize", RECORD_WORLD, recorder->comms[0].collectives + 1,
                  phase == PHASE_ENDING && !waits);
    if (activity.progresses)
        reader_add_loop(&reader);
    else
        reader_add_misuses(&reader);
    if (status.failed)
        reader_add_handles(&reader);
    if (reader.job_size <= RECENT_JOB_LIMIT)
        add_recent(&reader, &recorder->threads[0]);
}

const char *recorder_last_call(const struct shm_view *shm, const struct target *twin,
                               bool *unfinished) {
    const struct recorder_shm *recorder = shm_recorder(shm);
    if (!recorder)
        return NULL;
    const struct thread_record *mpi_thread = &recorder->threads[0];
    const struct operation *last = thread_newest(mpi_thread);
    AUTO(address_space_release) struct address_space space = {0};
    if (!last->call)
        return NULL;
    *unfinished = mpi_thread->frame;
    const char *site = NULL;
    if (twin && address_space_open(&space, twin->pid)) {
        uint64_t address = last->site - shm_entry_point(shm) + shm_entry_point(twin->shm);
        const struct mapping *program = address_space_mapping(&space, shm_entry_point(twin->shm));
        if (program && program == address_space_mapping(&space, address))
            site = recorder_site_name(&space, address);
    }
    return intern_format("%s%s%s", recorder_call_name(last->call), site ? " at " : "",
                         site ? site : "");
}
