#include "gather/archive/comms.h"

#include "tree-merge/model/intern.h"

uint32_t comms_find(struct job_trace *trace, uint64_t id) {
    if (id == WORLD_ID && trace->comms.count && trace->comms.items[0].id == WORLD_ID)
        return 0;
    for (size_t cursor = 0, at; hash_index_next(&trace->comm_index, hash_mix(0, id), &cursor, &at);)
        if (trace->comms.items[at].id == id)
            return at;
    hash_index_add(&trace->comm_index, hash_mix(0, id), trace->comms.count);
    *ARRAY_ADD(trace->comms) = (struct traced_comm){.id = id, .ref = NONE};
    return trace->comms.count - 1;
}

static uint32_t find_place(struct traced_comm *comm, struct member member) {
    uint64_t hash = hash_mix(0, member.rank);
    if (member.rank < comm->members.count && comm->members.items[member.rank].rank == member.rank)
        return member.rank;
    for (size_t cursor = 0, at; hash_index_next(&comm->by_rank, hash, &cursor, &at);)
        if (comm->members.items[at].rank == member.rank)
            return at;
    hash_index_add(&comm->by_rank, hash, comm->members.count);
    *ARRAY_ADD(comm->members) = member;
    return comm->members.count - 1;
}

void comms_add_member(struct job_trace *trace, uint64_t id, struct member member,
                      const char *name) {
    uint32_t index = comms_find(trace, id);
    struct traced_comm *comm = &trace->comms.items[index];
    find_place(comm, member);
    comm->is_inter |= member.side != ANY_RANK;
    if (*name)
        comm->name = intern(name);
}

static int order_members(const void *a, const void *b) {
    const struct member *first = a, *second = b;
    return first->side != second->side ? ORDER(second->side, first->side)
                                       : ORDER(first->own, second->own);
}

void comms_finish(struct job_trace *trace) {
    ARRAY_EACH (comm, trace->comms) {
        ARRAY_SORT(comm->members, order_members);
        hash_index_release(&comm->by_rank);
        comm->by_rank = (struct hash_index){0};
        for (size_t i = 0; i < comm->members.count; i++)
            hash_index_add(&comm->by_rank, hash_mix(0, comm->members.items[i].rank), i);
    }
}

uint32_t comm_place(struct traced_comm *comm, uint32_t rank) {
    return find_place(comm, (struct member){rank, INT32_MIN, INT32_MAX}); // which sorts last
}

// A side is named by the first rank of the other one.
int32_t comm_member_rank(struct traced_comm *comm, uint32_t asker, int32_t member) {
    struct member wanted = {.side = ANY_RANK, .own = member};
    if (comm->is_inter) {
        uint32_t place = comm_place(comm, asker);
        int32_t remote = comm->members.items[place].side;
        if (remote < 0)
            return NO_RANK;
        place = comm_place(comm, remote);
        wanted.side = comm->members.items[place].side;
    }
    const struct member *found = comm->members.count
                                     ? bsearch(&wanted, comm->members.items, comm->members.count,
                                               sizeof wanted, order_members)
                                     : NULL;
    return found ? (int32_t)found->rank : NO_RANK;
}
