// Finds the communicators whose collectives are in error, among those in which ranks wait.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/analysis/mpi/errors.h"

// A rank that still waits in the collective has the user's own line on its stack.
static void place_calls(const struct inquiry *inquiry, struct cause *cause) {
    ARRAY_EACH (claim, cause->claims)
        RECORDS_EACH (join, &inquiry->report->records, RECORD_JOIN, claim->comm) {
            const struct equivalence_class *class =
                inquiry_class(inquiry, rankset_first(claim->ranks));
            if (claim->kind == CLAIM_CALLED && claim->number.value == (int64_t)join->number &&
                !join->started.name && rankset_covers(join->ranks, claim->ranks) && class &&
                rankset_covers(class->ranks, claim->ranks))
                claim_set_wait(inquiry, claim, rankset_first(claim->ranks), join);
        }
}

// Libraries tolerate many a mismatch. So while a member is at work, the rest may only be waiting
// for it.
static bool is_for_good(const struct inquiry *inquiry, uint64_t comm, enum mismatch mismatch) {
    if (mismatch != MISMATCH_GRAVE)
        return mismatch == MISMATCH_FATAL;
    AUTO(collective_release) struct collective all = collective_find(inquiry->report, comm, 0);
    if (!collective_has_all_members(&all) || !rankset_covers(inquiry->settled, all.members))
        return false;
    rankset *idle = NULL;
    for (uint32_t rank = 0; rank < inquiry->graph.ranks; rank++)
        if (!node_is(&inquiry->graph, rank, NODE_WAITS) ||
            node_is(&inquiry->graph, rank, NODE_HALTED))
            rankset_add(&idle, rank);
    AUTO_FREE bool *may_go_on = wait_graph_reaching(&inquiry->graph, idle);
    rankset_release(&idle);
    RANKSET_EACH (member, all.members)
        if (may_go_on[member])
            return false;
    return true;
}

static void check_comm(struct inquiry *inquiry, uint64_t comm) {
    const struct report *report = inquiry->report;
    struct cause cause = {0};
    AUTO_RANKSET rankset *held = NULL;
    enum mismatch mismatch = MISMATCH_MILD;
    if (concurrent_collectives_find(report, comm, &cause)) {
        RECORDS_EACH (join, &report->records, RECORD_JOIN, comm)
            rankset_join(&held, join->ranks);
    } else if (!(mismatch = collective_mismatch_find(report, comm, &cause, &held))) {
        return;
    }
    place_calls(inquiry, &cause);
    RECORDS_EACH (join, &report->records, RECORD_JOIN, comm)
        cause.certain |= !join->any && !join->done && rankset_meets(join->ranks, held) &&
                         rankset_covers(inquiry->settled, held) && !join->polls;
    cause.certain = cause.certain && is_for_good(inquiry, comm, mismatch);
    if (!cause.doubt && !rankset_covers(inquiry->settled, held))
        cause.doubt = UNSETTLED;
    rankset_join(&inquiry->explained, held);
    ARRAY_EACH (claim, cause.claims)
        rankset_join(&inquiry->mentioned, claim->ranks);
    *ARRAY_ADD(inquiry->report->causes) = cause;
}

// A rank that skips a collective of a small communicator may go on to disturb the world's, so that
// comes last.
void find_collective_errors(struct inquiry *inquiry) {
    enum { CAUSE_LIMIT = 4 };
    const record_list *records = &inquiry->report->records;
    for (int world = 0; world < 2; world++)
        ARRAY_EACH (record, *records) {
            bool is_first = record == records->items || record[-1].kind != record->kind ||
                            record[-1].comm != record->comm;
            if (record->kind == RECORD_JOIN && is_first &&
                (record->comm == RECORD_WORLD) == world &&
                inquiry->report->causes.count < CAUSE_LIMIT)
                check_comm(inquiry, record->comm);
        }
}
