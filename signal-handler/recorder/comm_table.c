#include "signal-handler/recorder/comm_table.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct membership memberships[COMM_LIMIT];
volatile uint16_t comm_buckets[1 << BUCKET_BITS][BUCKET_SIZE];

static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static uint32_t used; // the copy in the shared memory may be overwritten
static void (*release)(uintptr_t group);

void comm_table_start(void (*release_group)(uintptr_t group)) {
    release = release_group;
}

static volatile uint16_t *bucket_of(uint64_t key) {
    return comm_buckets[key_hash(key, BUCKET_BITS)];
}

static volatile uint16_t *find_cell(uint64_t key) {
    volatile uint16_t *bucket = bucket_of(key);
    for (int i = 0; i < BUCKET_SIZE; i++) {
        uint16_t entry = bucket[i];
        if (entry && memberships[entry].key == key)
            return &bucket[i];
    }
    return NULL;
}

uint16_t comm_table_search(uint64_t key) {
    volatile uint16_t *cell = find_cell(key);
    return cell ? *cell : NO_COMM;
}

static void remove_locked(volatile uint16_t *cell) {
    uint16_t comm = *cell;
    *cell = 0;
    recorder.shm->comms[comm].freed = true;
    release(memberships[comm].group);
    recorder.shm->comms[comm].world_ranks = 0;
    free(memberships[comm].translated);
    free(memberships[comm].neighbours);
    memberships[comm] = (struct membership){0};
}

void comm_table_remove(uint16_t comm) {
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell = comm == NO_COMM || !comm ? NULL : find_cell(memberships[comm].key);
    if (cell)
        remove_locked(cell);
    pthread_mutex_unlock(&changing);
}

// A freed communicator stays readable for a while, since other members may still wait in it.
static uint16_t take_index(void) {
    enum { USED_BEFORE_REUSE = 32 };
    static uint32_t last;
    for (uint32_t step = 1; used >= USED_BEFORE_REUSE && step <= used; step++)
        if (!memberships[(last + step) % used].key)
            return last = (last + step) % used;
    if (used == COMM_LIMIT)
        return NO_COMM;
    recorder.shm->comms_used = ++used;
    return used - 1;
}

uint16_t comm_table_insert(struct membership members, uint64_t id, uint32_t size,
                           const struct operation *made_by) {
    bool has_parent = made_by && made_by->comm < COMM_LIMIT;
    uint64_t parent_id = has_parent ? recorder.shm->comms[made_by->comm].id : 0;
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell = find_cell(members.key);
    if (cell) // the handle was freed where we did not see it
        remove_locked(cell);
    cell = bucket_of(members.key);
    for (int i = 1; i < BUCKET_SIZE && *cell; i++)
        cell++;
    uint16_t comm = *cell ? NO_COMM : take_index();
    if (comm == NO_COMM) {
        release(members.group);
    } else {
        members.translated = members.untranslated ? NULL : calloc(members.count, sizeof(int32_t));
        members.id = id;
        memberships[comm] = members;
        recorder.shm->comms[comm] =
            (struct comm_info){.id = id,
                               .made_by = made_by ? call_key(made_by->call, made_by->site) : 0,
                               .parent_id = parent_id,
                               .world_ranks = (uintptr_t)members.translated,
                               .size = size,
                               .in_world_order = members.untranslated != 0,
                               .is_inter = members.is_inter};
        atomic_thread_fence(memory_order_release);
        *cell = comm;
    }
    pthread_mutex_unlock(&changing);
    return comm;
}

void comm_table_name(uint16_t comm, const char *name) {
    if (comm != NO_COMM && name)
        snprintf(recorder.shm->comms[comm].name, sizeof recorder.shm->comms->name, "%s", name);
}

void comm_table_count_made(const struct operation *made_by) {
    struct handle_counts *handles = &recorder.shm->handles;
    uint64_t key = call_key(made_by->call, made_by->site);
    handles->comms_made++;
    for (struct maker *maker = handles->makers; maker < handles->makers + MAKER_LIMIT; maker++) {
        uint64_t found = maker->key;
        if (found == key || (!found && atomic_compare_exchange_strong(&maker->key, &found, key))) {
            maker->count++;
            return;
        }
    }
}
