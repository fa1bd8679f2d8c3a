#include "gather/snapshot/recorder_mpi.h"

#include <sys/syscall.h>

#include "gather/snapshot/shared_read.h"
#include "signal-handler/shm/recorder_shm.h"
#include "tree-merge/model/intern.h"

enum { RECENT_JOB_LIMIT = 4096 }; // larger jobs report no recent calls

_Static_assert((int)WORLD_ID == RECORD_WORLD && (int)ANY_TAG == RECORD_ANY_TAG,
               "reports use the recorder's numbers");

// One rank's flight recorder as it is being read.
struct recorder_reader {
    struct record_builder *builder;
    struct rank_capture *rank;
    const struct recorder_shm *recorder;
    uint32_t job_size;
    uint32_t threads; // how many thread records are in use
};

const char *recorder_call_name(unsigned call) {
    static const char *const names[CALL_COUNT] = {
#define CALL(name, ...) [CALL_##name] = "MPI_" #name,
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
    };
    return intern(call && call < CALL_COUNT ? names[call] : "MPI");
}

const char *recorder_site_name(struct address_space *space, uint64_t address) {
    struct pc_info *pc = address ? address_space_pc(space, address - 1) : NULL;
    const frame_list *frames = pc && pc->binary->kind == KIND_USER ? pc_frames(pc) : NULL;
    if (!frames)
        return NULL;
    struct frame frame = frames->items[frames->count - 1];
    struct frame function = frame_function(frame);
    return intern(frame.line ? frame_place(&frame).text : frame_name(&function).text);
}

static void add(const struct recorder_reader *reader, struct comm_record record) {
    record_builder_add(reader->builder, &record, reader->rank->target.rank);
}

static const char *call_site_name(const struct recorder_reader *reader, uint64_t address) {
    return recorder_site_name(&reader->rank->space, address);
}

static bool is_rank(const struct recorder_reader *reader, uint32_t number) {
    return number < reader->job_size;
}

static struct comm_record describe(const struct recorder_reader *reader,
                                   const struct operation *operation) {
    static const enum record_kind kinds[] = {[OPERATION_LOCAL] = RECORD_OPAQUE,
                                             [OPERATION_SEND] = RECORD_SEND,
                                             [OPERATION_RECEIVE] = RECORD_RECEIVE,
                                             [OPERATION_COLLECTIVE] = RECORD_JOIN,
                                             [OPERATION_TARGET] = RECORD_TARGET};
    uint8_t kind = SHARED_VALUE(operation->kind);
    uint16_t comm = SHARED_VALUE(operation->comm);
    int32_t peer = SHARED_VALUE(operation->peer);
    if (kind >= COUNT_OF(kinds) || comm >= COMM_LIMIT)
        return (struct comm_record){.kind = RECORD_OPAQUE};
    struct comm_record record = {.kind = kinds[kind],
                                 .comm = reader->recorder->comms[comm].id,
                                 .number = operation->number,
                                 .tag = operation->tag,
                                 .bytes = operation->bytes,
                                 .unposted = shared_flag(&operation->unposted)};
    if (record.kind != RECORD_JOIN && peer == ANY_RANK)
        record.form = PEER_ANY;
    else if (record.kind != RECORD_JOIN && is_rank(reader, peer))
        record_set_peer(&record, reader->rank->target.rank, peer);
    return record;
}

static bool is_pending(const struct recorder_shm *recorder, uint32_t at) {
    return at < REQUEST_LIMIT && recorder->request_keys[at] &&
           !(recorder->requests[at].state & REQUEST_IDLE);
}

static bool awaits(const struct thread_record *mpi_thread, uint32_t request) {
    uint32_t count = shared_count(&mpi_thread->awaited_count, AWAITED_LIMIT);
    for (uint32_t i = 0; i < count; i++)
        if (mpi_thread->awaited[i] == request)
            return true;
    return false;
}

// Whether the rank has a receive from the same peer that `mpi_thread` does not wait for.
static bool has_other_receives(const struct recorder_shm *recorder,
                               const struct thread_record *mpi_thread,
                               const struct operation *receive) {
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++) {
        const struct operation *other = &recorder->requests[at];
        if (is_pending(recorder, at) && other->kind == OPERATION_RECEIVE &&
            other->peer == receive->peer && !awaits(mpi_thread, at))
            return true;
    }
    return false;
}

// `manner` has the call that the rank is in, and how it waits there.
static void add_wait(const struct recorder_reader *reader, const struct thread_record *mpi_thread,
                     const struct operation *operation, struct comm_record manner) {
    struct comm_record record = describe(reader, operation);
    record.call = manner.call;
    record.site = manner.site;
    record.any = manner.any;
    record.polls = manner.polls;
    record.other_receives = mpi_thread && !manner.any && record.kind == RECORD_RECEIVE &&
                            has_other_receives(reader->recorder, mpi_thread, operation);
    add(reader, record);
}

static void add_awaited(const struct recorder_reader *reader,
                        const struct thread_record *mpi_thread, struct comm_record manner) {
    const struct recorder_shm *recorder = reader->recorder;
    bool added = false;
    uint32_t count = shared_count(&mpi_thread->awaited_count, AWAITED_LIMIT);
    for (uint32_t i = 0; i < count; i++) {
        uint16_t at = SHARED_VALUE(mpi_thread->awaited[i]);
        if (is_pending(recorder, at) && recorder->requests[at].kind != OPERATION_LOCAL) {
            add_wait(reader, mpi_thread, &recorder->requests[at], manner);
            added = true;
        }
    }
    if (!added || shared_flag(&mpi_thread->awaits_unknown))
        add_wait(reader, NULL, &(struct operation){.comm = NO_COMM}, manner);
}

// A loop may test its requests one by one, so any of them could end it.
static void add_polled(const struct recorder_reader *reader, const struct operation *last,
                       struct comm_record manner) {
    manner.any = manner.polls = true;
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++)
        if (is_pending(reader->recorder, at))
            add_wait(reader, NULL, &reader->recorder->requests[at], manner);
    add_wait(reader, NULL, last, manner);
}

// The name comes first: in a polling loop it holds still.
static bool is_poll(const struct thread_record *mpi_thread, const struct operation *newest) {
    return text_among(recorder_call_name(newest->call),
                      "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Win_test MPI_Request_get_status") ||
           (!mpi_thread->frame && thread_has_failed(mpi_thread));
}

static void add_thread(const struct recorder_reader *reader, const struct thread_record *mpi_thread,
                       bool shares_rank, bool may_be_freed) {
    struct operation now = *thread_newest(mpi_thread);
    struct comm_record manner = {.call = recorder_call_name(now.call),
                                 .site = call_site_name(reader, now.site),
                                 .any = shares_rank || now.kind == OPERATION_WAIT_ANY,
                                 .polls = shares_rank || may_be_freed};
    if (is_poll(mpi_thread, &now))
        add_polled(reader, &now, manner);
    else if (now.kind == OPERATION_WAIT_ALL || now.kind == OPERATION_WAIT_ANY)
        add_awaited(reader, mpi_thread, manner);
    else
        add_wait(reader, NULL, &now, manner);
    if (mpi_thread->send.kind == OPERATION_SEND)
        add_wait(reader, NULL, &mpi_thread->send, manner);
}

// A thread that sleeps in a signal handler or a callback does not serve the call that it is in.
static bool is_diverted(const struct recorder_reader *reader,
                        const struct thread_record *mpi_thread) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == mpi_thread->tid)
            return thread->capture.state == 'S' && thread->signature.in_user_code &&
                   !thread->signature.in_mpi;
    return false;
}

static bool thread_waits(const struct recorder_reader *reader,
                         const struct thread_record *mpi_thread, bool polls) {
    return mpi_thread->tid && ((mpi_thread->frame && !is_diverted(reader, mpi_thread)) ||
                               (polls && is_poll(mpi_thread, thread_newest(mpi_thread))));
}

// A thread that uses MPI but is doing something else may yet release the ones that wait, unless
// it only waits for them.
static bool has_busy_thread(const struct recorder_reader *reader, bool polls) {
    for (const struct thread_record *mpi_thread = reader->recorder->threads;
         mpi_thread < reader->recorder->threads + reader->threads; mpi_thread++)
        ARRAY_EACH (thread, reader->rank->threads)
            if (thread->capture.tid == mpi_thread->tid &&
                !thread_waits(reader, mpi_thread, polls) && thread->capture.call != SYS_futex &&
                thread->capture.state)
                return true;
    return false;
}

// Any thread of the user's might yet make the call that the others wait for.
static bool has_free_thread(const struct recorder_reader *reader) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (shared_flag(&reader->recorder->threaded) && thread->signature.in_user_code &&
            !thread->signature.in_mpi)
            return true;
    return false;
}

static bool add_waits(const struct recorder_reader *reader, bool polls) {
    uint32_t threads = reader->threads, waiting = 0;
    for (uint32_t i = 0; i < threads; i++)
        waiting += thread_waits(reader, &reader->recorder->threads[i], polls);
    if (!waiting || (threads > 1 && has_busy_thread(reader, polls)))
        return false;
    for (uint32_t i = 0; i < threads; i++)
        if (thread_waits(reader, &reader->recorder->threads[i], polls))
            add_thread(reader, &reader->recorder->threads[i], waiting > 1, has_free_thread(reader));
    return true;
}

static void add_recent(const struct recorder_reader *reader,
                       const struct thread_record *mpi_thread) {
    uint64_t calls = thread_calls(mpi_thread);
    for (uint32_t age = 0; age < MIN(calls, RING_SIZE); age++) {
        const struct operation *operation = &mpi_thread->ring[(calls - 1 - age) % RING_SIZE];
        struct comm_record record = describe(reader, operation);
        record.kind = RECORD_RECENT;
        record.number = age;
        record.call = recorder_call_name(operation->call);
        record.site = call_site_name(reader, operation->site);
        if (operation->call)
            add(reader, record);
    }
}

static void add_comm(const struct recorder_reader *reader, const struct comm_info *comm) {
    uint64_t count = SHARED_VALUE(comm->collectives);
    add(reader,
        (struct comm_record){.kind = RECORD_MEMBER,
                             .comm = comm->id,
                             .number = comm->size,
                             .name = intern_format("%.*s", (int)sizeof comm->name, comm->name)});
    for (uint64_t number = count; number && number + HISTORY_SIZE > count; number--) {
        const struct past_collective *entry = &comm->history[number % HISTORY_SIZE];
        int32_t root = SHARED_VALUE(entry->root);
        add(reader, (struct comm_record){.kind = RECORD_COLLECTIVE,
                                         .comm = comm->id,
                                         .number = number,
                                         .call = recorder_call_name(entry->call),
                                         .site = call_site_name(reader, entry->site),
                                         .form = is_rank(reader, root) ? PEER_RANK : PEER_NONE,
                                         .peer = is_rank(reader, root) ? root : 0});
    }
}

static void add_counters(const struct recorder_reader *reader, uint32_t at, uint32_t peer) {
    struct comm_record sent = {.kind = RECORD_SENT}, posted = {.kind = RECORD_POSTED};
    for (uint32_t i = 0; i < reader->threads; i++) {
        sent.counter += reader->recorder->threads[i].counters[at].sent;
        posted.counter += reader->recorder->threads[i].counters[at].posted;
    }
    record_set_peer(&sent, reader->rank->target.rank, peer);
    record_set_peer(&posted, reader->rank->target.rank, peer);
    if (sent.counter)
        add(reader, sent);
    if (posted.counter)
        add(reader, posted);
}

// MPI_Init and MPI_Finalize are collectives too.
static void add_phase(const struct recorder_reader *reader, const char *call, uint64_t comm,
                      uint64_t number, bool waits) {
    struct comm_record record = {
        .kind = RECORD_COLLECTIVE, .comm = comm, .number = number, .call = intern(call)};
    add(reader, record);
    record.kind = RECORD_JOIN;
    if (waits)
        add(reader, record);
}

void recorder_read(struct report *report, struct record_builder *builder, struct rank_capture *rank,
                   bool polls) {
    struct shm_view *shm = rank->target.shm;
    struct rank_status status = shm_status(shm);
    enum phase phase = status.phase;
    const struct recorder_shm *recorder = shm_recorder(shm);
    if (!shm || status.overwritten || status.is_worker || (phase >= PHASE_RUNNING && !recorder))
        return;
    struct recorder_reader reader = {builder, rank, recorder, .job_size = shm_launch(shm)->size};
    rankset_add(&report->flags[RANK_RECORDED], rank->target.rank);
    if (phase < PHASE_RUNNING) {
        add(&reader, (struct comm_record){
                         .kind = RECORD_MEMBER, .comm = RECORD_START, .number = reader.job_size});
        if (phase == PHASE_STARTING)
            add_phase(&reader, "MPI_Init", RECORD_START, 1, true);
        return;
    }
    reader.threads = shared_count(&recorder->threads_used, MPI_THREAD_LIMIT);
    if (shared_flag(&recorder->inexact))
        rankset_add(&report->flags[RANK_INEXACT], rank->target.rank);
    uint32_t comms = shared_count(&recorder->comms_used, COMM_LIMIT);
    for (uint32_t i = 0; i < comms; i++)
        if (recorder->comms[i].size > 1)
            add_comm(&reader, &recorder->comms[i]);
    for (uint32_t at = 0; at < PEER_LIMIT; at++) {
        uint32_t peer = recorder->peers[at] - 1;
        if (is_rank(&reader, peer))
            add_counters(&reader, at, peer);
    }
    bool waits = add_waits(&reader, polls);
    if (phase >= PHASE_ENDING)
        add_phase(&reader, "MPI_Finalize", RECORD_WORLD, recorder->comms[0].collectives + 1,
                  phase == PHASE_ENDING && !waits);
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
