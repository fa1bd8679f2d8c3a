#include "signal-handler/mpi/calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "signal-handler/mpi/groups.h"
#include "signal-handler/mpi/timing.h"

static pthread_key_t lane_key;
static __thread struct lane spare_lane;

static void give_up_lane(void *lane) {
    atp_recorder_thread.lane = NULL;
    ((struct lane *)lane)->tid = 0;
}

bool calls_start(void) {
    return pthread_key_create(&lane_key, give_up_lane) == 0 && calls_take_lane();
}

struct lane *calls_take_lane(void) {
    struct records *records = abi.records;
    pid_t tid = (pid_t)syscall(SYS_gettid);
    for (uint32_t i = 0; i < LANE_LIMIT; i++) {
        if (!atomic_compare_exchange_strong(&records->lanes[i].tid, &(pid_t){0}, tid))
            continue;
        for (uint32_t used = records->lanes_used; used <= i;)
            if (atomic_compare_exchange_strong(&records->lanes_used, &used, i + 1))
                break;
        pthread_setspecific(lane_key, &records->lanes[i]);
        return atp_recorder_thread.lane = &records->lanes[i];
    }
    return atp_recorder_thread.lane = &spare_lane;
}

ALWAYS_INLINE static bool may_poll(enum mpi_call call) {
    return call == CALL_Iprobe || call == CALL_Improbe || call == CALL_Win_test ||
           (call >= CALL_Wait && call <= CALL_Request_get_status);
}

// In case the old return address has survived, such calls still count as progress.
bool call_is_nested(enum mpi_call call) {
    const struct recorder_thread *thread = &atp_recorder_thread;
    if (((const uintptr_t *)thread->frame)[1] != thread->return_address)
        return false;
    if (!may_poll(call))
        count_up(&abi.records->laneless, 1);
    return true;
}

void call_leave(struct lane *lane) {
    bool failed = lane_newest(lane)->failed;
    if (lane->entered)
        timing_add(lane, lane_newest(lane));
    count_up(failed ? &lane->failed_polls : &lane->completed, 1);
    if (!failed && !atomic_load_explicit(&lane->tid, memory_order_relaxed))
        abi.records->laneless++;
    atomic_store_explicit(&lane->inside, false, memory_order_release);
    atp_recorder_thread.frame = atp_recorder_thread.fortran_site = 0;
}

ALWAYS_INLINE void message_describe(struct operation *operation, enum operation_kind kind,
                                    uint64_t bytes, int rank, int tag, MPI_Comm comm) {
    if (rank == MPI_PROC_NULL || !abi.recording)
        return;
    operation->kind = kind;
    operation->bytes = bytes;
    operation->group = group_of(KEY(comm));
    operation->peer = group_peer(operation->group, rank);
    operation->tag = tag == MPI_ANY_TAG ? ANY_TAG : tag;
}

static ALWAYS_INLINE struct peer *find_peer(uint32_t rank) {
    enum { PROBES = 16, STEP = 37 };
    for (uint32_t at = rank + rank / PEER_LIMIT, i = 0; i < PROBES; i++, at += STEP) {
        struct peer *peer = &abi.records->peers[at % PEER_LIMIT];
        uint32_t key = atomic_load_explicit(&peer->key, memory_order_relaxed);
        if (key == rank + 1 ||
            (!key &&
             (atomic_compare_exchange_strong(&peer->key, &key, rank + 1) || key == rank + 1)))
            return peer;
    }
    return NULL;
}

static ALWAYS_INLINE void tally(const struct operation *operation, int32_t rank, int32_t tag,
                                int sign) {
    struct peer *peer = rank >= 0 && operation->group != NO_GROUP ? find_peer(rank) : NULL;
    if (!peer) {
        atomic_store_explicit(&abi.records->inexact, true, memory_order_relaxed);
        return;
    }
    _Atomic uint64_t *sum = operation->kind == OPERATION_SEND ? &peer->sent : &peer->posted;
    uint64_t mark = sign * message_mark(abi.records->groups[operation->group].id, tag);
    if (abi.threaded)
        atomic_fetch_add_explicit(sum, mark, memory_order_relaxed);
    else
        count_up(sum, mark);
}

ALWAYS_INLINE void message_post(struct operation *operation, int sign) {
    if (operation->kind != OPERATION_SEND && operation->kind != OPERATION_RECEIVE)
        return;
    bool wild = operation->peer == ANY_RANK || operation->tag == ANY_TAG;
    operation->unposted = wild || sign < 0;
    if (!wild)
        tally(operation, operation->peer, operation->tag, sign);
}

void message_post_late(const struct operation *operation, const MPI_Status *status) {
    if (operation->kind == OPERATION_RECEIVE)
        tally(operation, status ? group_peer(operation->group, status->MPI_SOURCE) : NO_RANK,
              status ? status->MPI_TAG : 0, 1);
}

void collective_begin(struct operation *operation, uint64_t key, int root) {
    operation->kind = OPERATION_COLLECTIVE;
    operation->group = group_of(key);
    if (operation->group == NO_GROUP)
        return;
    struct group *group = &abi.records->groups[operation->group];
    // The two sides of an intercommunicator name the root differently.
    if (root >= 0 && !memberships[operation->group].is_inter)
        operation->peer = group_peer(operation->group, root);
    operation->number = group->collectives + 1;
    __auto_type entry = &group->history[operation->number % HISTORY_SIZE];
    entry->site = operation->site;
    entry->root = operation->peer;
    entry->call = operation->call;
    atomic_signal_fence(memory_order_release);
    group->collectives++;
}
