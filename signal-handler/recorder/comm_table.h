// The table of communicators, and of whatever else ranks call collectives on, found by handle. An
// index into it also names the communicator's struct comm_info in the shared memory.
#pragma once

#include "signal-handler/recorder/state.h"

#pragma GCC visibility push(hidden)

// The part of a communicator's entry that the agent need not see.
struct membership {
    uint64_t key; // 0 if the entry is free
    uint64_t id;
    // The library's handle for the ranks; for an intercommunicator, the remote ones.
    uintptr_t group;
    int count, own;
    int untranslated; // `count` if its ranks are those of the world, else 0
    bool is_inter;
    bool all_asked;                          // comm_need_ranks() has done what it could
    int32_t *translated;                     // world ranks plus 1, filled as they are needed
    struct neighbours *neighbours;           // NULL until they are needed
    const struct thread_record *last_thread; // the one that made the last collective
};
extern struct membership memberships[COMM_LIMIT];

// The table calls `release_group` for the group of each entry that it drops.
void comm_table_start(void (*release_group)(uintptr_t group));

// Takes over the group. Returns the index, or NO_COMM if there is no room. The world comes first.
// `made_by` is NULL for those that MPI starts with.
uint16_t comm_table_insert(struct membership members, uint64_t id, uint32_t size,
                           const struct operation *made_by);
// These two ignore NO_COMM.
void comm_table_name(uint16_t comm, const char *name);
void comm_table_remove(uint16_t comm);

// Counts what the program has made, whether or not the table has room for it.
void comm_table_count_made(const struct operation *made_by);

// Indices by handle. An empty cell holds 0, the index of the world, which has no cell.
enum { BUCKET_BITS = 8, BUCKET_SIZE = 8 };
extern volatile uint16_t comm_buckets[1 << BUCKET_BITS][BUCKET_SIZE];

// The index for a handle, or NO_COMM. Takes no lock.
RARE uint16_t comm_table_search(uint64_t key);
static ALWAYS_INLINE uint16_t comm_find(uint64_t key) {
    if (key == memberships[0].key)
        return 0;
    uint16_t first = comm_buckets[key_hash(key, BUCKET_BITS)][0];
    return memberships[first].key == key ? first : comm_table_search(key);
}

// The same, where the recorder may be off.
static ALWAYS_INLINE uint16_t comm_of(uint64_t key) {
    return LIKELY(recorder.recording) ? comm_find(key) : NO_COMM;
}

#pragma GCC visibility pop
