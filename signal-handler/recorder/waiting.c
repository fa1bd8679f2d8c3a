#include "signal-handler/recorder/waiting.h"

#include "common/memory.h"
#include "signal-handler/recorder/request_table.h"
#include "signal-handler/recorder/timing.h"

enum { CAUSE_PEER_LIMIT = 8 };

// What a call may have waited for.
struct cause {
    enum wait_state state; // WAIT_STATE_COUNT for nothing
    uint64_t bytes;
    unsigned steps; // messages that must follow one another
    unsigned peer_count;
    int32_t peers[CAUSE_PEER_LIMIT];
};

// Their time is mostly that of a disk, of starting processes, or of transfers that began earlier.
static bool is_slow_by_itself(enum mpi_call call) {
    return (call >= CALL_File_open && call <= CALL_File_write_ordered) ||
           (call >= CALL_Comm_spawn && call <= CALL_Comm_connect) || call == CALL_Win_fence;
}

// Their bytes are those of one member's block.
static bool moves_all_blocks(enum mpi_call call) {
    return (call >= CALL_Gather && call <= CALL_Allgatherv) ||
           (call >= CALL_Igather && call <= CALL_Iallgatherv);
}

static bool comes_from_root(enum mpi_call call) {
    return call == CALL_Bcast || call == CALL_Ibcast || call == CALL_Scatter ||
           call == CALL_Iscatter || call == CALL_Scatterv || call == CALL_Iscatterv;
}

// Of sends and receives together, it is mostly a receive that holds a call up.
static void add_operation(struct cause *cause, const struct thread_record *thread,
                          const struct operation *operation, bool failed) {
    int32_t peer = operation->peer == ANY_RANK && !failed ? thread->matched : operation->peer;
    enum wait_state state = WAIT_LATE_SENDER;
    if (operation->kind == OPERATION_SEND) {
        state = WAIT_LATE_RECEIVER;
    } else if (operation->kind == OPERATION_COLLECTIVE && !is_slow_by_itself(operation->call)) {
        state = WAIT_LAST_RANK;
        peer = comes_from_root(operation->call) ? peer : NO_RANK;
        uint32_t members = recorder.shm->comms[operation->comm % COMM_LIMIT].size;
        cause->steps = 32 - __builtin_clz(members | 1);
        cause->bytes += moves_all_blocks(operation->call) ? operation->bytes * members : 0;
    } else if (operation->kind != OPERATION_RECEIVE) {
        return;
    }
    cause->state = MIN(cause->state, state);
    cause->bytes += operation->bytes;
    for (unsigned i = 0; i < MIN(cause->peer_count, CAUSE_PEER_LIMIT); i++)
        if (cause->peers[i] == peer)
            return;
    cause->peers[cause->peer_count++ % CAUSE_PEER_LIMIT] = peer;
}

// A request's entry outlasts its key.
static void add_awaited(struct cause *cause, const struct thread_record *thread, bool only_picked,
                        bool failed) {
    for (uint32_t i = 0; i < MIN(thread->awaited_count, AWAITED_LIMIT); i++) {
        unsigned at = thread->awaited[i] ^ (only_picked ? PICKED : 0);
        if (at < REQUEST_LIMIT)
            add_operation(cause, thread, &recorder.shm->requests[at], failed);
    }
}

// A test that has found nothing has only noted its handles.
static void add_tested(struct cause *cause, const struct thread_record *thread) {
    for (int i = 0; i < atp_recorder_thread.tested_count; i++) {
        uint32_t at = request_search(atp_recorder_thread.tested[i] << 1);
        if (at != NO_REQUEST)
            add_operation(cause, thread, &recorder.shm->requests[at], true);
    }
}

static bool only_posts(const struct operation *operation) {
    enum mpi_call call = operation->call;
    if (operation->kind == OPERATION_SEND)
        return call != CALL_Send && call != CALL_Ssend && call != CALL_Rsend;
    return call == CALL_Irecv || call == CALL_Recv_init ||
           (call >= CALL_Ibarrier && call <= CALL_Ialltoallw);
}

static struct cause find_cause(const struct thread_record *thread,
                               const struct operation *operation, bool failed) {
    struct cause cause = {.state = WAIT_STATE_COUNT, .steps = 1};
    if (operation->kind == OPERATION_WAIT_ALL || operation->kind == OPERATION_WAIT_ANY)
        add_awaited(&cause, thread, operation->kind == OPERATION_WAIT_ANY && !failed, failed);
    else if (failed && operation->call >= CALL_Test && operation->call <= CALL_Testsome)
        add_tested(&cause, thread);
    else if (!only_posts(operation))
        add_operation(&cause, thread, operation, failed);
    return cause;
}

// The time that the data needs lies between that on a quick network and that on a slow one. The
// site's quickest call says where, unless even that took longer: then the peer is always late.
// `quickest` counts parts of the slow time.
#define QUICK_LATENCY (2 * MILLISECOND / 1000)
#define SLOW_LATENCY (100 * MILLISECOND / 1000)
enum { QUICK_BYTES_PER_NANOSECOND = 4, SLOW_NANOSECONDS_PER_BYTE = 2, PARTS = 1024 };

static nanos transfer_time(const struct cause *cause, struct call_total *total, nanos time) {
    nanos bytes = (nanos)MIN(cause->bytes, 1ULL << 40);
    nanos quick = cause->steps * QUICK_LATENCY + bytes / QUICK_BYTES_PER_NANOSECOND;
    nanos slow = cause->steps * SLOW_LATENCY + bytes * SLOW_NANOSECONDS_PER_BYTE;
    nanos usual = slow / PARTS * (total->quickest % (2 * PARTS));
    if (time < (usual ? usual : slow)) {
        total->quickest = time * PARTS / slow + 1;
        usual = time;
    }
    return MAX(usual, quick);
}

static void add_for_peer(int32_t peer, nanos time) {
    enum { PROBES = 8 };
    for (uint32_t i = 0; peer >= 0 && i < PROBES; i++) {
        struct peer_total *total =
            &recorder.shm->timing.waited_for[(key_hash(peer, 16) + i) % PEER_WAIT_LIMIT];
        if (timing_claim(&total->rank_plus_1, (uint64_t)peer + 1)) {
            timing_add_to(&total->time, time);
            return;
        }
    }
}

// Which of several peers was the last is not known, so each gets an equal part.
void waiting_add(const struct thread_record *thread, const struct operation *operation,
                 struct call_total *total, nanos time, bool failed) {
    if (!failed && time < QUICK_LATENCY) {
        total->quickest = 1;
        return;
    }
    struct cause cause = find_cause(thread, operation, failed);
    if (cause.state == WAIT_STATE_COUNT)
        return;
    nanos waited = failed ? time : time - transfer_time(&cause, total, time);
    if (waited <= 0)
        return;
    timing_add_to(&total->waited[cause.state], waited);
    for (unsigned i = 0; cause.peer_count <= CAUSE_PEER_LIMIT && i < cause.peer_count; i++)
        add_for_peer(cause.peers[i], waited / cause.peer_count);
}
