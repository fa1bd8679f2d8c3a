#include "signal-handler/recorder/mpi/comms.h"

#include <pthread.h>
#include <string.h>

#include "common/hash_index.h"

enum { ORIGIN_LIMIT = 256 };

static MPI_Group group_of(uint16_t comm) {
    return (MPI_Group)memberships[comm].group;
}

static void free_group(uintptr_t group) {
    abi.Group_free(&(MPI_Group){(MPI_Group)group});
}

static int32_t world_rank(MPI_Group group, int rank) {
    int found = MPI_UNDEFINED;
    abi.Group_translate_ranks(group, 1, &rank, group_of(0), &found);
    return found == MPI_UNDEFINED ? NO_RANK : found;
}

// Translating all ranks at once would take Open MPI the square of their number.
int32_t comms_translate(uint16_t comm, int rank) {
    int32_t found = world_rank(group_of(comm), rank);
    memberships[comm].translated[rank] = found + 1;
    return found;
}

void comms_translate_all(uint16_t comm) {
    enum { WORK_LIMIT = 1 << 18 }; // a fraction of a millisecond
    struct membership *members = &memberships[comm];
    members->all_asked = true;
    if ((int64_t)members->count * memberships[0].count > WORK_LIMIT)
        return;
    for (int rank = 0; rank < members->count; rank++)
        comm_peer(comm, rank);
}

struct description {
    struct membership members;
    uint32_t size;
    uint64_t fingerprint; // the same on all members, and different for the parts of one split
};

// How many members a fingerprint samples.
// The parts of one split have no member in common, so one member tells them apart. Communicators
// that are made apart may overlap in any way.
enum { NO_MEMBER = 0, ONE_MEMBER = 1, MANY_MEMBERS = 1024 };

static uint64_t fingerprint_of(MPI_Group group, int count, int members) {
    uint64_t fingerprint = count;
    for (int rank = 0; members && rank < count; rank += (count + members - 1) / members)
        fingerprint = hash_mix(hash_mix(fingerprint, rank), world_rank(group, rank));
    return fingerprint;
}

static struct description describe(MPI_Comm comm, int sampled_members) {
    struct description found = {.members.key = KEY(comm)};
    struct membership *members = &found.members;
    MPI_Group group;
    int inter = 0;
    abi.Comm_test_inter(comm, &inter);
    abi.Comm_rank(comm, &members->own);
    members->is_inter = inter;
    for (int side = 0; side <= members->is_inter; side++) {
        if (side)
            abi.Group_free(&group);
        (side ? abi.Comm_remote_group : abi.Comm_group)(comm, &group);
        abi.Group_size(group, &members->count);
        found.size += members->count;
        found.fingerprint += fingerprint_of(group, members->count, sampled_members);
    }
    members->group = (uintptr_t)group;
    return found;
}

// hash_mix cannot tell its arguments apart, so each kind of id starts from a hash of its own.
enum id_kind { ID_BY_COLLECTIVE = 1, ID_OF_SELF, ID_MADE_APART };
static uint64_t id_of(enum id_kind kind, uint64_t source, uint64_t number) {
    return hash_mix(hash_mix(hash_mix(0, kind), source), number);
}

static uint64_t id_from(const struct operation *made_by) {
    return id_of(ID_BY_COLLECTIVE, recorder.shm->comms[made_by->comm].id, made_by->number);
}

void comms_start(void) {
    comm_table_start(free_group);
    struct description world = describe(abi.world, NO_MEMBER);
    world.members.untranslated = world.members.count;
    comm_table_name(comm_table_insert(world.members, WORLD_ID, world.size, NULL), "MPI_COMM_WORLD");
    struct description self = describe(abi.self, ONE_MEMBER);
    comm_table_name(
        comm_table_insert(self.members, id_of(ID_OF_SELF, self.fingerprint, 0), 1, NULL),
        "MPI_COMM_SELF");
}

void comms_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                    const char *name) {
    comm_table_count_made(made_by);
    if (made_by->comm == NO_COMM)
        return;
    struct description found = describe(parent, NO_MEMBER);
    found.members.key = key;
    found.members.untranslated = memberships[made_by->comm].untranslated;
    const char *slash = name ? strrchr(name, '/') : NULL;
    comm_table_name(comm_table_insert(found.members, id_from(made_by), found.size, made_by),
                    slash ? slash + 1 : name);
}

void comms_add_part(const struct operation *made_by, MPI_Comm made) {
    if (made == abi.no_comm)
        return;
    comm_table_count_made(made_by);
    if (made_by->comm == NO_COMM)
        return;
    struct description found = describe(made, ONE_MEMBER);
    comm_table_insert(found.members, hash_mix(id_from(made_by), found.fingerprint), found.size,
                      made_by);
}

// How often these ranks have made a communicator with this tag before.
static uint64_t count_origin(uint64_t origin) {
    static pthread_mutex_t counting = PTHREAD_MUTEX_INITIALIZER;
    static struct { uint64_t origin, count; } seen[ORIGIN_LIMIT];
    pthread_mutex_lock(&counting);
    int at = 0;
    while (at < ORIGIN_LIMIT && seen[at].count && seen[at].origin != origin)
        at++;
    uint64_t count = at < ORIGIN_LIMIT ? ++seen[at].count : 0;
    if (count)
        seen[at].origin = origin;
    pthread_mutex_unlock(&counting);
    return count;
}

void comms_add_apart(const struct operation *made_by, MPI_Comm made, int tag) {
    if (!recorder.recording || made == abi.no_comm)
        return;
    comm_table_count_made(made_by);
    struct description found = describe(made, MANY_MEMBERS);
    uint64_t origin = hash_mix(found.fingerprint, tag);
    comm_table_insert(found.members, id_of(ID_MADE_APART, origin, count_origin(origin)), found.size,
                      made_by);
}

void comms_remove(uint16_t comm) {
    recorder.shm->handles.comms_freed++;
    comm_table_remove(comm);
}

void comms_note_leader(struct thread_record *thread, const struct operation *now, int leader,
                       MPI_Comm bridge, int remote_leader, int tag) {
    if (now->comm == NO_COMM || memberships[now->comm].own != leader)
        return;
    uint16_t index = comm_of(KEY(bridge));
    thread->send = (struct operation){.peer = comm_peer(index, remote_leader),
                                      .tag = tag,
                                      .comm = index,
                                      .kind = OPERATION_LEADER};
}
