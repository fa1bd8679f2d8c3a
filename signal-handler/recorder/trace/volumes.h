// The bytes that each collective takes from this rank's send buffer, and puts into its receive
// buffer. MPI_IN_PLACE changes neither. The words are those of collective_hooks.h.
#pragma once

// On an intercommunicator there is no `entry`, and no bytes are known.
#define VOLUME(sent, received) \
    if (now->comm < COMM_LIMIT) { \
        __attribute__((unused)) uint16_t comm_index = now->comm; \
        trace_collective(traced.stream, now, entry ? (sent) : 0, entry ? (received) : 0); \
    }
#define OWN_BYTES now->bytes
#define AT_ROOT(bytes) (IS_ROOT ? (bytes) : 0)
#define FROM_EACH TO_EACH(size_of(rcount, rtype))

#define VOLUME_CALL_Barrier VOLUME(0, 0)
#define VOLUME_CALL_Bcast VOLUME(AT_ROOT(OWN_BYTES), IS_ROOT ? 0 : OWN_BYTES)
#define VOLUME_CALL_Reduce VOLUME(OWN_BYTES, AT_ROOT(OWN_BYTES))
#define VOLUME_CALL_Allreduce VOLUME(OWN_BYTES, OWN_BYTES)
#define VOLUME_CALL_Scan VOLUME(OWN_BYTES, OWN_BYTES)
#define VOLUME_CALL_Exscan VOLUME(OWN_BYTES, MEMBERS.own ? OWN_BYTES : 0)
#define VOLUME_CALL_Reduce_scatter_block VOLUME(OWN_BYTES, DATA)
#define VOLUME_CALL_Reduce_scatter VOLUME(OWN_BYTES, rcounts ? size_of(OWN(rcounts), type) : 0)
#define VOLUME_CALL_Gather VOLUME(OWN_BYTES, AT_ROOT(FROM_EACH))
#define VOLUME_CALL_Gatherv VOLUME(OWN_BYTES, AT_ROOT(SUM(rcounts, rtype)))
#define VOLUME_CALL_Scatter VOLUME(AT_ROOT(TO_EACH(DATA)), OWN_BYTES)
#define VOLUME_CALL_Scatterv VOLUME(AT_ROOT(SUM(counts, type)), OWN_BYTES)
#define VOLUME_CALL_Allgather VOLUME(OWN_BYTES, FROM_EACH)
#define VOLUME_CALL_Allgatherv VOLUME(OWN_BYTES, SUM(rcounts, rtype))
#define VOLUME_CALL_Alltoall VOLUME(OWN_BYTES, FROM_EACH)
#define VOLUME_CALL_Alltoallv VOLUME(OWN_BYTES, SUM(rcounts, rtype))
#define VOLUME_CALL_Alltoallw \
    VOLUME(OWN_BYTES, OVER_MEMBERS(rcounts &&rtypes, size_of(rcounts[i], rtypes[i])))

#define VOLUME_CALL_Ibarrier VOLUME_CALL_Barrier
#define VOLUME_CALL_Ibcast VOLUME_CALL_Bcast
#define VOLUME_CALL_Ireduce VOLUME_CALL_Reduce
#define VOLUME_CALL_Iallreduce VOLUME_CALL_Allreduce
#define VOLUME_CALL_Iscan VOLUME_CALL_Scan
#define VOLUME_CALL_Iexscan VOLUME_CALL_Exscan
#define VOLUME_CALL_Ireduce_scatter_block VOLUME_CALL_Reduce_scatter_block
#define VOLUME_CALL_Ireduce_scatter VOLUME_CALL_Reduce_scatter
#define VOLUME_CALL_Igather VOLUME_CALL_Gather
#define VOLUME_CALL_Igatherv VOLUME_CALL_Gatherv
#define VOLUME_CALL_Iscatter VOLUME_CALL_Scatter
#define VOLUME_CALL_Iscatterv VOLUME_CALL_Scatterv
#define VOLUME_CALL_Iallgather VOLUME_CALL_Allgather
#define VOLUME_CALL_Iallgatherv VOLUME_CALL_Allgatherv
#define VOLUME_CALL_Ialltoall VOLUME_CALL_Alltoall
#define VOLUME_CALL_Ialltoallv VOLUME_CALL_Alltoallv
#define VOLUME_CALL_Ialltoallw VOLUME_CALL_Alltoallw

// OTF2 has no event for these.
#define VOLUME_CALL_Neighbor_allgather
#define VOLUME_CALL_Ineighbor_allgather
#define VOLUME_CALL_Neighbor_allgatherv
#define VOLUME_CALL_Ineighbor_allgatherv
#define VOLUME_CALL_Neighbor_alltoall
#define VOLUME_CALL_Ineighbor_alltoall
#define VOLUME_CALL_Neighbor_alltoallv
#define VOLUME_CALL_Ineighbor_alltoallv
#define VOLUME_CALL_Neighbor_alltoallw
#define VOLUME_CALL_Ineighbor_alltoallw
