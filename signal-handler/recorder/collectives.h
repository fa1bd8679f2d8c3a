// What a rank remembers of a communicator's collectives: the last few with their arguments, and how
// many came from each call site.
#pragma once

#include "signal-handler/recorder/comm_table.h"

#pragma GCC visibility push(hidden)

// For when another thread made the communicator's last collective, and may still be in it.
RARE void collective_check_threads(struct thread_record *thread, const struct operation *now);

static ALWAYS_INLINE uint32_t collective_site_home(uint64_t key, uint64_t comm_id) {
    return key_hash(key_site(key) ^ comm_id, COLLECTIVE_SITE_BITS);
}

// Counts a call whose site is not at its first choice of index.
RARE void collective_site_search(const struct operation *now);

// Counts `now` as the next collective of its communicator. Returns the entry for its arguments.
static ALWAYS_INLINE struct past_collective *collective_count(struct thread_record *thread,
                                                              struct operation *now) {
    struct comm_info *comm = &recorder.shm->comms[now->comm];
    uint64_t number = comm->collectives + 1, key = call_key(now->call, now->site);
    struct past_collective *entry = &comm->history[number % HISTORY_SIZE];
    *entry = (struct past_collective){.key = key, .root = now->peer};
    now->number = number;
    if (memberships[now->comm].last_thread != thread)
        collective_check_threads(thread, now);
    struct collective_site *site =
        &recorder.shm->collective_sites[collective_site_home(key, comm->id)];
    if (LIKELY(site->key == key && site->comm_id == (uint32_t)comm->id))
        site->count++;
    else
        collective_site_search(now);
    comm->used_at = thread->completed;
    order_stores();
    comm->collectives = number;
    return entry;
}

// Takes the oldest entry for the collective that has just been counted.
static ALWAYS_INLINE struct peer_amounts *peer_amounts_begin(const struct operation *now) {
    struct recorder_shm *shm = recorder.shm;
    uint32_t turn =
        recorder.threaded ? __sync_fetch_and_add(&shm->amounts_used, 1) : shm->amounts_used++;
    struct peer_amounts *amounts = &shm->amounts[turn % AMOUNTS_KEPT];
    amounts->comm_id = shm->comms[now->comm].id;
    amounts->number = now->number;
    amounts->sides[SIDE_GIVEN].count = amounts->sides[SIDE_TAKEN].count = 0;
    amounts->only_neighbours = false;
    return amounts;
}

// Returns false once the list has overflowed.
static ALWAYS_INLINE bool amount_add(struct amount_list *list, int first, int last,
                                     uint64_t bytes) {
    uint32_t count = list->count;
    struct amount_run *before = count - 1 < AMOUNT_RUN_LIMIT ? &list->runs[count - 1] : NULL;
    if (before && before->bytes == bytes && before->last + 1 == first) {
        before->last = last;
        return true;
    }
    list->count = count + 1;
    if (count < AMOUNT_RUN_LIMIT)
        list->runs[count] = (struct amount_run){first, last, bytes};
    return count < AMOUNT_RUN_LIMIT;
}

#pragma GCC visibility pop
