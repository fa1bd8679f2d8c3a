#include "signal-handler/recorder/mpi/comms.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash_index.h"

enum { ORIGIN_LIMIT = 256 };

struct membership memberships[COMM_LIMIT];
volatile uint16_t comm_buckets[1 << BUCKET_BITS][BUCKET_SIZE];
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static volatile uint16_t *bucket_of(uint64_t key) {
    return comm_buckets[key_place(key, BUCKET_BITS)];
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

uint16_t comms_search(uint64_t key) {
    volatile uint16_t *cell = find_cell(key);
    return cell ? *cell : NO_COMM;
}

static int32_t world_rank(MPI_Group ranks, int rank) {
    int found = MPI_UNDEFINED;
    abi.Group_translate_ranks(ranks, 1, &rank, memberships[0].ranks, &found);
    return found == MPI_UNDEFINED ? NO_RANK : found;
}

// Translating all ranks at once would take Open MPI the square of their number.
int32_t comms_translate(uint16_t comm, int rank) {
    int32_t found = world_rank(memberships[comm].ranks, rank);
    memberships[comm].translated[rank] = found + 1;
    return found;
}

static void remove_locked(volatile uint16_t *cell) {
    uint16_t comm = *cell;
    *cell = 0;
    abi.recorder->comms[comm].freed = true;
    abi.Group_free(&memberships[comm].ranks);
    free(memberships[comm].translated);
    memberships[comm] = (struct membership){0};
}

void comms_remove(uint16_t comm) {
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell = comm == NO_COMM || !comm ? NULL : find_cell(memberships[comm].key);
    if (cell)
        remove_locked(cell);
    pthread_mutex_unlock(&changing);
}

// A freed communicator stays readable for a while, since other members may still wait in it.
static uint16_t take_index(void) {
    enum { LINGERING = 32 };
    static uint32_t last;
    uint32_t used = abi.recorder->comms_used;
    for (uint32_t step = 1; used >= LINGERING && step <= used; step++)
        if (abi.recorder->comms[(last + step) % used].freed)
            return last = (last + step) % used;
    return used < COMM_LIMIT ? abi.recorder->comms_used++ : NO_COMM;
}

static uint16_t insert(struct membership members, uint64_t id, uint32_t size) {
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell = find_cell(members.key);
    if (cell) // the handle was freed where we did not see it
        remove_locked(cell);
    cell = bucket_of(members.key);
    for (int i = 1; i < BUCKET_SIZE && *cell; i++)
        cell++;
    uint16_t comm = *cell ? NO_COMM : take_index();
    if (comm == NO_COMM) {
        abi.Group_free(&members.ranks);
    } else {
        members.translated = members.untranslated ? NULL : calloc(members.count, sizeof(int32_t));
        memberships[comm] = members;
        abi.recorder->comms[comm] = (struct comm_info){.id = id, .size = size};
        atomic_thread_fence(memory_order_release);
        *cell = comm;
    }
    pthread_mutex_unlock(&changing);
    return comm;
}

struct survey {
    struct membership members;
    uint32_t size;
    uint64_t shape; // the same on all members, and different for the parts of one split
};

// The parts of one split have no member in common, so one member tells them apart. Communicators
// that are made apart may overlap in any way.
enum { NO_SHAPE = 0, ONE_MEMBER = 1, MANY_MEMBERS = 1024 };

static uint64_t shape_of(MPI_Group ranks, int count, int members) {
    uint64_t shape = count;
    for (int rank = 0; members && rank < count; rank += (count + members - 1) / members)
        shape = hash_mix(hash_mix(shape, rank), world_rank(ranks, rank));
    return shape;
}

static struct survey survey(MPI_Comm comm, int shape_members) {
    struct survey found = {.members.key = KEY(comm)};
    struct membership *members = &found.members;
    int inter = 0;
    abi.Comm_test_inter(comm, &inter);
    abi.Comm_rank(comm, &members->own);
    members->is_inter = inter;
    for (int side = 0; side <= members->is_inter; side++) {
        if (side)
            abi.Group_free(&members->ranks);
        (side ? abi.Comm_remote_group : abi.Comm_group)(comm, &members->ranks);
        abi.Group_size(members->ranks, &members->count);
        found.size += members->count;
        found.shape += shape_of(members->ranks, members->count, shape_members);
    }
    return found;
}

static uint64_t id_from(const struct operation *made_by) {
    return hash_mix(hash_mix(0, abi.recorder->comms[made_by->comm].id), made_by->number);
}

void comms_name(uint16_t comm, const char *name) {
    if (comm != NO_COMM && name)
        snprintf(abi.recorder->comms[comm].name, sizeof abi.recorder->comms->name, "%s", name);
}

void comms_start(void) {
    struct survey world = survey(abi.world, NO_SHAPE);
    world.members.untranslated = world.members.count;
    comms_name(insert(world.members, WORLD_ID, world.size), "MPI_COMM_WORLD");
    struct survey self = survey(abi.self, ONE_MEMBER);
    comms_name(insert(self.members, self.shape, 1), "MPI_COMM_SELF");
}

void comms_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                    const char *name) {
    if (made_by->comm == NO_COMM)
        return;
    struct survey found = survey(parent, NO_SHAPE);
    found.members.key = key;
    found.members.untranslated = memberships[made_by->comm].untranslated;
    const char *slash = name ? strrchr(name, '/') : NULL;
    comms_name(insert(found.members, id_from(made_by), found.size), slash ? slash + 1 : name);
}

void comms_add_part(const struct operation *made_by, MPI_Comm made) {
    if (made_by->comm == NO_COMM || made == abi.no_comm)
        return;
    struct survey found = survey(made, ONE_MEMBER);
    insert(found.members, hash_mix(id_from(made_by), found.shape), found.size);
}

// How often these ranks have made a communicator with this tag before.
static uint64_t count_origin(uint64_t origin) {
    static struct { uint64_t origin, count; } seen[ORIGIN_LIMIT];
    pthread_mutex_lock(&changing);
    int at = 0;
    while (at < ORIGIN_LIMIT && seen[at].count && seen[at].origin != origin)
        at++;
    uint64_t count = at < ORIGIN_LIMIT ? ++seen[at].count : 0;
    if (count)
        seen[at].origin = origin;
    pthread_mutex_unlock(&changing);
    return count;
}

void comms_add_apart(MPI_Comm made, int tag) {
    if (!abi.recording || made == abi.no_comm)
        return;
    struct survey found = survey(made, MANY_MEMBERS);
    uint64_t origin = hash_mix(found.shape, tag);
    insert(found.members, hash_mix(origin, count_origin(origin)), found.size);
}
