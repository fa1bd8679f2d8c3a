#include "signal-handler/recorder/mpi/comms.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash_index.h"

enum { ORIGIN_LIMIT = 256 };

struct membership memberships[GROUP_LIMIT];
volatile uint16_t group_buckets[1 << BUCKET_BITS][BUCKET_SIZE];
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;

static volatile uint16_t *bucket_of(uint64_t key) {
    return group_buckets[key_place(key, BUCKET_BITS)];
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

uint16_t groups_search(uint64_t key) {
    volatile uint16_t *cell = find_cell(key);
    return cell ? *cell : NO_GROUP;
}

static int32_t world_rank(MPI_Group ranks, int rank) {
    int found = MPI_UNDEFINED;
    abi.Group_translate_ranks(ranks, 1, &rank, memberships[0].ranks, &found);
    return found == MPI_UNDEFINED ? NO_RANK : found;
}

// Translating all ranks at once would take Open MPI the square of their number.
int32_t groups_translate(uint16_t group, int rank) {
    int32_t found = world_rank(memberships[group].ranks, rank);
    memberships[group].translated[rank] = found + 1;
    return found;
}

static void remove_locked(volatile uint16_t *cell) {
    uint16_t group = *cell;
    *cell = 0;
    abi.records->groups[group].freed = true;
    abi.Group_free(&memberships[group].ranks);
    free(memberships[group].translated);
    memberships[group] = (struct membership){0};
}

void groups_remove(uint16_t group) {
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell =
        group == NO_GROUP || !group ? NULL : find_cell(memberships[group].key);
    if (cell)
        remove_locked(cell);
    pthread_mutex_unlock(&changing);
}

// A freed group stays readable for a while, since other members may still wait in it.
static uint16_t take_index(void) {
    enum { LINGERING = 32 };
    static uint32_t last;
    uint32_t used = abi.records->groups_used;
    for (uint32_t step = 1; used >= LINGERING && step <= used; step++)
        if (abi.records->groups[(last + step) % used].freed)
            return last = (last + step) % used;
    return used < GROUP_LIMIT ? abi.records->groups_used++ : NO_GROUP;
}

static uint16_t insert(struct membership members, uint64_t id, uint32_t size) {
    pthread_mutex_lock(&changing);
    volatile uint16_t *cell = find_cell(members.key);
    if (cell) // the handle was freed where we did not see it
        remove_locked(cell);
    cell = bucket_of(members.key);
    for (int i = 1; i < BUCKET_SIZE && *cell; i++)
        cell++;
    uint16_t group = *cell ? NO_GROUP : take_index();
    if (group == NO_GROUP) {
        abi.Group_free(&members.ranks);
    } else {
        members.translated = members.untranslated ? NULL : calloc(members.count, sizeof(int32_t));
        memberships[group] = members;
        abi.records->groups[group] = (struct group){.id = id, .size = size};
        atomic_thread_fence(memory_order_release);
        *cell = group;
    }
    pthread_mutex_unlock(&changing);
    return group;
}

struct survey {
    struct membership members;
    uint32_t size;
    uint64_t shape; // the same on all members, and different for the parts of one split
};

// The parts of one split have no member in common, so one member tells them apart. Groups that
// are made apart may overlap in any way.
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
    return hash_mix(hash_mix(0, abi.records->groups[made_by->group].id), made_by->number);
}

void groups_name(uint16_t group, const char *name) {
    if (group != NO_GROUP && name)
        snprintf(abi.records->groups[group].name, sizeof abi.records->groups->name, "%s", name);
}

void groups_start(void) {
    struct survey world = survey(abi.world, NO_SHAPE);
    world.members.untranslated = world.members.count;
    groups_name(insert(world.members, WORLD_ID, world.size), "MPI_COMM_WORLD");
    struct survey self = survey(abi.self, ONE_MEMBER);
    groups_name(insert(self.members, self.shape, 1), "MPI_COMM_SELF");
}

void groups_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                     const char *name) {
    if (made_by->group == NO_GROUP)
        return;
    struct survey found = survey(parent, NO_SHAPE);
    found.members.key = key;
    found.members.untranslated = memberships[made_by->group].untranslated;
    const char *slash = name ? strrchr(name, '/') : NULL;
    groups_name(insert(found.members, id_from(made_by), found.size), slash ? slash + 1 : name);
}

void groups_add_part(const struct operation *made_by, MPI_Comm made) {
    if (made_by->group == NO_GROUP || made == abi.no_comm)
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

void groups_add_apart(MPI_Comm made, int tag) {
    if (!abi.recording || made == abi.no_comm)
        return;
    struct survey found = survey(made, MANY_MEMBERS);
    uint64_t origin = hash_mix(found.shape, tag);
    insert(found.members, hash_mix(origin, count_origin(origin)), found.size);
}
