// What a trace says of each MPI call.
#pragma once

#include "gather/archive/trace.h"

// The collectives that OTF2 has events for.
//
//   X(its name, its non-blocking twin, OTF2's operation, OTF2's role, its flow)
//
// One with a count for each member has no flow, since any of those may be 0.
#define COLLECTIVES(X) \
    X(Barrier, Ibarrier, BARRIER, BARRIER, ALL) \
    X(Bcast, Ibcast, BCAST, COLL_ONE2ALL, FROM_ROOT) \
    X(Scatter, Iscatter, SCATTER, COLL_ONE2ALL, FROM_ROOT) \
    X(Scatterv, Iscatterv, SCATTERV, COLL_ONE2ALL, NONE) \
    X(Reduce, Ireduce, REDUCE, COLL_ALL2ONE, TO_ROOT) \
    X(Gather, Igather, GATHER, COLL_ALL2ONE, TO_ROOT) \
    X(Gatherv, Igatherv, GATHERV, COLL_ALL2ONE, NONE) \
    X(Allreduce, Iallreduce, ALLREDUCE, COLL_ALL2ALL, ALL) \
    X(Allgather, Iallgather, ALLGATHER, COLL_ALL2ALL, ALL) \
    X(Allgatherv, Iallgatherv, ALLGATHERV, COLL_ALL2ALL, NONE) \
    X(Alltoall, Ialltoall, ALLTOALL, COLL_ALL2ALL, ALL) \
    X(Alltoallv, Ialltoallv, ALLTOALLV, COLL_ALL2ALL, NONE) \
    X(Alltoallw, Ialltoallw, ALLTOALLW, COLL_ALL2ALL, NONE) \
    X(Reduce_scatter, Ireduce_scatter, REDUCE_SCATTER, COLL_ALL2ALL, NONE) \
    X(Reduce_scatter_block, Ireduce_scatter_block, REDUCE_SCATTER_BLOCK, COLL_ALL2ALL, ALL) \
    X(Scan, Iscan, SCAN, COLL_OTHER, NONE) \
    X(Exscan, Iexscan, EXSCAN, COLL_OTHER, NONE)

// "MPI_Send", interned.
const char *traced_call_name(unsigned call);
bool call_is_collective(unsigned call);

// Adds a member's beginning to its collective, and sets that event's `subject` and `partner`.
// `key` gives the communicator, number, call and root.
void collective_join(struct job_trace *trace, struct collective key, struct event_ref begin,
                     bool moves_data);
// Whether the event ends a collective that its rank cannot have left before the anchor had
// entered. The second asks the same about all members.
bool collective_awaits_anchor(const struct job_trace *trace, const struct event *end);
bool collective_awaits_all(const struct job_trace *trace, const struct event *end);
