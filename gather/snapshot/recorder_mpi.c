#include "gather/snapshot/recorder_mpi.h"

#include <sys/syscall.h>

#include "signal-handler/shm/recorder_shm.h"
#include "tree-merge/model/intern.h"

enum { RECENT_JOB_LIMIT = 4096 }; // larger jobs report no recent calls

_Static_assert((int)WORLD_ID == RECORD_WORLD && (int)ANY_TAG == RECORD_ANY_TAG,
               "facts use the records' numbers");

struct reader {
    struct record_builder *builder;
    struct rank_capture *rank;
    const struct recorder_shm *recorder;
    uint32_t job_size;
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
    struct site *site = address ? address_space_site(space, address - 1) : NULL;
    const frame_list *frames = site && site->binary->kind == KIND_USER ? site_frames(site) : NULL;
    if (!frames)
        return NULL;
    struct frame frame = frames->items[frames->count - 1];
    struct frame function = frame_function(frame);
    return intern(frame.line ? frame_place(&frame).text : frame_name(&function).text);
}

static void add(const struct reader *reader, struct comm_record record) {
    record_builder_add(reader->builder, &record, reader->rank->target.rank);
}

static const char *site_of(const struct reader *reader, uint64_t address) {
    return recorder_site_name(&reader->rank->space, address);
}

static struct comm_record describe(const struct reader *reader, const struct operation *operation) {
    static const enum record_kind kinds[] = {[OPERATION_LOCAL] = RECORD_OPAQUE,
                                             [OPERATION_SEND] = RECORD_SEND,
                                             [OPERATION_RECEIVE] = RECORD_RECEIVE,
                                             [OPERATION_COLLECTIVE] = RECORD_JOIN,
                                             [OPERATION_TARGET] = RECORD_TARGET};
    struct comm_record record = {.kind = RECORD_OPAQUE};
    if (operation->kind >= COUNT_OF(kinds) || operation->comm >= COMM_LIMIT)
        return record;
    record = (struct comm_record){.kind = kinds[operation->kind],
                                  .comm = reader->recorder->comms[operation->comm].id,
                                  .number = operation->number,
                                  .tag = operation->tag,
                                  .bytes = operation->bytes,
                                  .unposted = operation->unposted};
    if (record.kind != RECORD_JOIN && operation->peer == ANY_RANK)
        record.form = PEER_ANY;
    else if (record.kind != RECORD_JOIN && (uint32_t)operation->peer < reader->job_size)
        record_set_peer(&record, reader->rank->target.rank, operation->peer);
    return record;
}

static bool is_pending(const struct recorder_shm *recorder, uint32_t at) {
    return at < REQUEST_LIMIT && recorder->request_keys[at] &&
           !(recorder->requests[at].state & REQUEST_IDLE);
}

// Whether the rank has a receive from the same peer that `mpi_thread` does not wait for.
static bool has_other_receives(const struct recorder_shm *recorder,
                               const struct thread_record *mpi_thread,
                               const struct operation *receive) {
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++) {
        const struct operation *other = &recorder->requests[at];
        bool rival = is_pending(recorder, at) && other->kind == OPERATION_RECEIVE &&
                     other->peer == receive->peer;
        for (uint32_t i = 0;
             rival && mpi_thread && i < MIN(mpi_thread->awaited_count, AWAITED_LIMIT); i++)
            rival = mpi_thread->awaited[i] != at;
        if (rival)
            return true;
    }
    return false;
}

// `manner` has the call that the rank is in, and how it waits there.
static void add_wait(const struct reader *reader, const struct thread_record *mpi_thread,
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

static void add_awaited(const struct reader *reader, const struct thread_record *mpi_thread,
                        struct comm_record manner) {
    const struct recorder_shm *recorder = reader->recorder;
    bool added = false;
    for (uint32_t i = 0; i < MIN(mpi_thread->awaited_count, AWAITED_LIMIT); i++) {
        uint16_t at = mpi_thread->awaited[i];
        if (is_pending(recorder, at) && recorder->requests[at].kind != OPERATION_LOCAL) {
            add_wait(reader, mpi_thread, &recorder->requests[at], manner);
            added = true;
        }
    }
    if (!added || mpi_thread->awaits_unknown)
        add_wait(reader, NULL, &(struct operation){.comm = NO_COMM}, manner);
}

// A loop may test its requests one by one, so any of them could end it.
static void add_polled(const struct reader *reader, const struct operation *last,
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

static void add_thread(const struct reader *reader, const struct thread_record *mpi_thread,
                       bool shares_rank, bool may_be_freed) {
    struct operation now = *thread_newest(mpi_thread);
    struct comm_record manner = {.call = recorder_call_name(now.call),
                                 .site = site_of(reader, now.site),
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
static bool is_diverted(const struct reader *reader, const struct thread_record *mpi_thread) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == mpi_thread->tid)
            return thread->capture.state == 'S' && thread->signature.in_user_code &&
                   !thread->signature.in_mpi;
    return false;
}

static bool thread_waits(const struct reader *reader, const struct thread_record *mpi_thread,
                         bool polls) {
    return mpi_thread->tid && ((mpi_thread->frame && !is_diverted(reader, mpi_thread)) ||
                               (polls && is_poll(mpi_thread, thread_newest(mpi_thread))));
}

// A thread that uses MPI but is doing something else may yet release the ones that wait, unless
// it only waits for them.
static bool has_busy_thread(const struct reader *reader, uint32_t threads, bool polls) {
    for (const struct thread_record *mpi_thread = reader->recorder->threads;
         mpi_thread < reader->recorder->threads + threads; mpi_thread++)
        ARRAY_EACH (thread, reader->rank->threads)
            if (thread->capture.tid == mpi_thread->tid &&
                !thread_waits(reader, mpi_thread, polls) && thread->capture.call != SYS_futex &&
                thread->capture.state)
                return true;
    return false;
}

// Any thread of the user's might yet make the call that the others wait for.
static bool has_free_thread(const struct reader *reader) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (reader->recorder->threaded && thread->signature.in_user_code &&
            !thread->signature.in_mpi)
            return true;
    return false;
}

static bool add_waits(const struct reader *reader, bool polls) {
    uint32_t threads = MIN(reader->recorder->threads_used, MPI_THREAD_LIMIT), waiting = 0;
    for (uint32_t i = 0; i < threads; i++)
        waiting += thread_waits(reader, &reader->recorder->threads[i], polls);
    if (!waiting || (threads > 1 && has_busy_thread(reader, threads, polls)))
        return false;
    for (uint32_t i = 0; i < threads; i++)
        if (thread_waits(reader, &reader->recorder->threads[i], polls))
            add_thread(reader, &reader->recorder->threads[i], waiting > 1, has_free_thread(reader));
    return true;
}

static void add_recent(const struct reader *reader, const struct thread_record *mpi_thread) {
    uint64_t calls = thread_calls(mpi_thread);
    for (uint32_t age = 0; age < MIN(calls, RING_SIZE); age++) {
        const struct operation *operation = &mpi_thread->ring[(calls - 1 - age) % RING_SIZE];
        struct comm_record record = describe(reader, operation);
        record.kind = RECORD_RECENT;
        record.number = age;
        record.call = recorder_call_name(operation->call);
        record.site = site_of(reader, operation->site);
        if (operation->call)
            add(reader, record);
    }
}

static void add_comm(const struct reader *reader, const struct comm_info *comm) {
    uint64_t count = comm->collectives;
    add(reader,
        (struct comm_record){.kind = RECORD_MEMBER,
                             .comm = comm->id,
                             .number = comm->size,
                             .name = intern_format("%.*s", (int)sizeof comm->name, comm->name)});
    for (uint64_t number = count; number && number + HISTORY_SIZE > count; number--) {
        __auto_type entry = comm->history[number % HISTORY_SIZE];
        add(reader, (struct comm_record){.kind = RECORD_COLLECTIVE,
                                         .comm = comm->id,
                                         .number = number,
                                         .call = recorder_call_name(entry.call),
                                         .site = site_of(reader, entry.site),
                                         .form = entry.root >= 0 ? PEER_RANK : PEER_NONE,
                                         .peer = MAX(entry.root, 0)});
    }
}

static void add_counters(const struct reader *reader, uint32_t at, uint32_t peer) {
    struct comm_record sent = {.kind = RECORD_SENT}, posted = {.kind = RECORD_POSTED};
    for (uint32_t i = 0; i < MIN(reader->recorder->threads_used, MPI_THREAD_LIMIT); i++) {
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
static void add_phase(const struct reader *reader, const char *call, uint64_t comm, uint64_t number,
                      bool waits) {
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
    if (!shm || status.overwritten || (phase >= PHASE_RUNNING && !recorder))
        return;
    struct reader reader = {builder, rank, recorder, shm_launch(shm)->size};
    rankset_add(&report->flags[RANK_RECORDED], rank->target.rank);
    if (phase < PHASE_RUNNING) {
        add(&reader, (struct comm_record){
                         .kind = RECORD_MEMBER, .comm = RECORD_START, .number = reader.job_size});
        if (phase == PHASE_STARTING)
            add_phase(&reader, "MPI_Init", RECORD_START, 1, true);
        return;
    }
    if (recorder->inexact)
        rankset_add(&report->flags[RANK_INEXACT], rank->target.rank);
    for (uint32_t i = 0; i < MIN(recorder->comms_used, COMM_LIMIT); i++)
        if (recorder->comms[i].size > 1)
            add_comm(&reader, &recorder->comms[i]);
    for (uint32_t at = 0; at < PEER_LIMIT; at++) {
        uint32_t peer = recorder->peers[at] - 1;
        if (peer < reader.job_size)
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
