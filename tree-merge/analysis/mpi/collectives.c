#include "tree-merge/analysis/mpi/collectives.h"

struct collective collective_find(const struct report *report, uint64_t comm, uint64_t number) {
    struct collective found = {.comm = comm, .number = number, .root = RANK_LIMIT};
    bool is_first = true;
    found.members = records_members(&report->records, comm, &found.size);
    found.absent = rankset_share(found.members);
    RECORDS_EACH (record, &report->records, RECORD_MEMBER, comm)
        found.is_inter |= record->inter;
    RECORDS_EACH (record, &report->records, RECORD_COLLECTIVE, comm) {
        if (number && record->number >= number)
            rankset_remove(&found.absent, record->ranks);
        if (record->number != number)
            continue;
        uint32_t root = record_peer(record, 0);
        found.root = root < report->size && (is_first || root == found.root) ? root : RANK_LIMIT;
        is_first = false;
    }
    return found;
}

void collective_release(struct collective *collective) {
    rankset_release(&collective->absent);
    rankset_release(&collective->members);
}

// A collective that is not listed, such as one with a count for each peer, may skip some members.
enum collective_pattern collective_pattern(const char *call) {
    static const struct {
        enum collective_pattern pattern;
        const char *calls;
    } rows[] = {
        {PATTERN_ALL,
         "MPI_Init MPI_Finalize MPI_Barrier MPI_Ibarrier MPI_Allreduce MPI_Iallreduce "
         "MPI_Allgather MPI_Iallgather MPI_Alltoall MPI_Ialltoall MPI_Reduce_scatter_block "
         "MPI_Ireduce_scatter_block MPI_Comm_* MPI_Intercomm_* MPI_Cart_* MPI_Graph_create "
         "MPI_Dist_graph_* MPI_Win_create* MPI_Win_allocate* MPI_Win_free MPI_File_open"},
        {PATTERN_TO_ROOT, "MPI_Reduce MPI_Ireduce MPI_Gather MPI_Igather"},
        {PATTERN_FROM_ROOT, "MPI_Bcast MPI_Ibcast MPI_Scatter MPI_Iscatter"},
        {PATTERN_NEIGHBOURS, "MPI_Neighbor_* MPI_Ineighbor_*"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_among(call, rows[i].calls))
            return rows[i].pattern;
    return PATTERN_UNKNOWN;
}

rankset *collective_waiters(const struct report *report, uint64_t comm, uint64_t number) {
    rankset *waiters = NULL;
    RECORDS_EACH (record, &report->records, RECORD_JOIN, comm)
        if (record->number == number && !record->done)
            rankset_join(&waiters, record->ranks);
    return waiters;
}
