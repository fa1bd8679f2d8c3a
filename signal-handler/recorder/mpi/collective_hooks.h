// The words of calls.def that describe a collective's arguments. They read only those that the
// standard makes significant on this rank.
#pragma once

#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/mpi/topology.h"

// For profiles: the bytes that this rank gives or, if it gives none, takes.
#define MEMBERS memberships[comm_index]
#define DATA size_of(count, type)
#define OWN(list) (list)[MEMBERS.own]
#define GIVEN(in_place) (sbuf == MPI_IN_PLACE ? size_of(in_place, rtype) : DATA)
#define TAKEN(in_place) (rbuf == MPI_IN_PLACE ? size_of(in_place, type) : size_of(rcount, rtype))
#define TO_EACH(bytes) (MEMBERS.count * (bytes))
#define OVER_MEMBERS(list, term) \
    ({ \
        uint64_t sum = 0; \
        for (int i = 0; (list) && i < MEMBERS.count; i++) \
            sum += (term); \
        sum; \
    })
#define SUM(list, of) size_of(OVER_MEMBERS(list, (list)[i]), of)
#define SUM_GIVEN (sbuf == MPI_IN_PLACE ? SUM(rcounts, rtype) : SUM(counts, type))
#define SUM_TYPED \
    (sbuf == MPI_IN_PLACE ? OVER_MEMBERS(rcounts && rtypes, size_of(rcounts[i], rtypes[i])) \
                          : OVER_MEMBERS(counts && types, size_of(counts[i], types[i])))

// What all members must agree on. These fill the collective's `entry`.
#define IS_ROOT (root == MEMBERS.own)
#define PASSES(how_many, of) \
    (entry->count = (how_many), entry->datatype = KEY(of), \
     entry->other_bytes = entry->bytes = size_find(how_many, of))
#define AND_ALSO(how_many, of) entry->other_bytes = size_find(how_many, of)
#define NOTHING (void)entry
#define BROADCAST PASSES(count, type)
#define REDUCED \
    PASSES(count, type); \
    entry->operation = KEY(op)
#define EXCHANGED \
    sbuf == MPI_IN_PLACE ? PASSES(rcount, rtype) : PASSES(count, type); \
    AND_ALSO(rcount, rtype)
#define GATHERED \
    sbuf == MPI_IN_PLACE ? PASSES(rcount, rtype) : PASSES(count, type); \
    if (IS_ROOT) \
    AND_ALSO(rcount, rtype)
#define SCATTERED \
    rbuf == MPI_IN_PLACE ? PASSES(count, type) : PASSES(rcount, rtype); \
    if (IS_ROOT) \
    AND_ALSO(count, type)

// What each pair of members must agree on.
#define BY_PEER \
    NOTHING; \
    comm_need_ranks(comm_index); \
    struct peer_amounts *amounts = peer_amounts_begin(now)
#define LIST(side) &amounts->sides[SIDE_##side]
#define ONE(side, rank, bytes) amount_add(LIST(side), rank, rank, bytes)
#define ALL(side, bytes) amount_add(LIST(side), 0, MEMBERS.count - 1, bytes)
#define EACH(side, is_given, bytes) \
    for (int i = 0; (is_given) && i < MEMBERS.count && ONE(side, i, bytes);) \
    i++
#define EACH_TAKEN EACH(TAKEN, rcounts, size_find(rcounts[i], rtype))
#define GATHERED_V \
    BY_PEER; \
    ONE(GIVEN, root, now->bytes); \
    EACH(TAKEN, IS_ROOT &&rcounts, size_find(rcounts[i], rtype))
#define SCATTERED_V \
    BY_PEER; \
    ONE(TAKEN, root, now->bytes); \
    EACH(GIVEN, IS_ROOT &&counts, size_find(counts[i], type))
#define ALL_GATHERED_V \
    BY_PEER; \
    ALL(GIVEN, now->bytes); \
    EACH_TAKEN
#define EXCHANGED_V \
    BY_PEER; \
    EACH(GIVEN, sbuf == MPI_IN_PLACE ? rcounts : counts, \
         sbuf == MPI_IN_PLACE ? size_find(rcounts[i], rtype) : size_find(counts[i], type)); \
    EACH_TAKEN
#define EXCHANGED_W \
    BY_PEER; \
    EACH(GIVEN, sbuf == MPI_IN_PLACE ? rcounts && rtypes : counts && types, \
         sbuf == MPI_IN_PLACE ? size_find(rcounts[i], rtypes[i]) \
                              : size_find(counts[i], types[i])); \
    EACH(TAKEN, rcounts &&rtypes, size_find(rcounts[i], rtypes[i]))
#define REDUCED_V \
    BY_PEER; \
    entry->operation = KEY(op); \
    EACH(GIVEN, rcounts, size_find(rcounts[i], type)); \
    ALL(TAKEN, rcounts ? size_find(OWN(rcounts), type) : 0)

#define EACH_NEIGHBOUR(side, bytes) \
    for (int i = 0; neighbours && i < neighbours->counts[SIDE_##side]; i++) \
        if (neighbours->ranks[SIDE_##side][i] != MPI_PROC_NULL) \
    ONE(side, neighbours->ranks[SIDE_##side][i], bytes)
#define WITH_NEIGHBOURS(given, taken) \
    BY_PEER; \
    const struct neighbours *neighbours = neighbours_of(comm_index, comm); \
    amounts->only_neighbours = true; \
    EACH_NEIGHBOUR(GIVEN, given); \
    EACH_NEIGHBOUR(TAKEN, taken)
#define ONE_OF(list, of) ((list) ? size_find((list)[i], of) : 0)
#define TYPED(list, of) ((of) ? ONE_OF(list, (of)[i]) : 0)
#define NEIGHBOURS WITH_NEIGHBOURS(DATA, size_find(rcount, rtype))
#define NEIGHBOURS_GATHERED_V WITH_NEIGHBOURS(DATA, ONE_OF(rcounts, rtype))
#define NEIGHBOURS_V WITH_NEIGHBOURS(ONE_OF(counts, type), ONE_OF(rcounts, rtype))
#define NEIGHBOURS_W WITH_NEIGHBOURS(TYPED(counts, types), TYPED(rcounts, rtypes))
