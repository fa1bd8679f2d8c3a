// Finds the ranks that hold up others without waiting for any.
#include "tree-merge/analysis/hang/causes.h"

// With `by_name`, only a wait that nobody else could end counts.
static bool is_awaited(const struct wait_graph *graph, uint32_t rank, bool by_name) {
    SOURCES_EACH (source, graph, rank)
        if (!by_name || node_is(graph, *source, NODE_NEEDS_ALL) || node_degree(graph, *source) == 1)
            return true;
    return false;
}

// The ranks that are waited for and wait for no one, either inside MPI's calls or outside them.
static rankset *find_sinks(const struct inquiry *inquiry, bool in_mpi) {
    const struct wait_graph *graph = &inquiry->graph;
    rankset *sinks = NULL;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        if (!node_degree(graph, rank) && node_is(graph, rank, NODE_WAITS) == in_mpi &&
            is_awaited(graph, rank, false))
            rankset_add(&sinks, rank);
    rankset_remove(&sinks, inquiry->explained);
    rankset_remove(&sinks, inquiry->halted);
    return sinks;
}

static bool are_all_named(const struct wait_graph *graph, const rankset *ranks) {
    RANKSET_EACH (rank, ranks)
        if (!is_awaited(graph, rank, true))
            return false;
    return true;
}

void find_finished(struct inquiry *inquiry) {
    AUTO_RANKSET rankset *sinks = find_sinks(inquiry, false);
    AUTO_RANKSET rankset *finalized = NULL;
    RECORDS_EACH (record, &inquiry->report->records, RECORD_COLLECTIVE, RECORD_WORLD)
        if (record_is_finalize(record))
            rankset_join(&finalized, record->ranks);
    AUTO_RANKSET rankset *awaited = rankset_intersection(sinks, finalized);
    rankset_join(&inquiry->explained, awaited);
    AUTO_RANKSET rankset *named = NULL;
    RANKSET_EACH (rank, awaited)
        if (is_awaited(&inquiry->graph, rank, true) || rankset_equal(sinks, awaited))
            rankset_add(&named, rank);
    if (!named)
        return;
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_DEADLOCK);
    cause->suspects = rankset_share(named);
    cause_add_claim(cause, (struct claim){CLAIM_FINALIZED, rankset_share(named)});
    cause->certain = claim_waiters(inquiry, cause) && are_all_named(&inquiry->graph, named);
    cause->doubt = cause->certain ? "either side may be at fault" : UNSURE;
}

void find_late(struct inquiry *inquiry) {
    rankset *late = find_sinks(inquiry, false);
    if (!late)
        return;
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_LATE);
    cause->suspects = late;
    claim_outside(inquiry, cause, late);
    bool is_sure = claim_waiters(inquiry, cause);
    if (!rankset_covers(inquiry->report->flags[RANK_BLOCKED], late))
        cause->doubt = "a rank that computes may only be slow";
    else if (rankset_count(late) > 1 && !are_all_named(&inquiry->graph, late))
        cause->doubt = "the others may need only one of them";
    else if (!rankset_covers(inquiry->settled, late))
        cause->doubt = UNSETTLED;
    else if (!is_sure && inquiry->report->causes.count == 1)
        cause->doubt = UNSURE;
    rankset_join(&inquiry->explained, late);
}

void find_unexplained(struct inquiry *inquiry) {
    rankset *stuck = find_sinks(inquiry, true);
    if (!stuck)
        return;
    AUTO_RANKSET rankset *others = rankset_range(0, inquiry->report->size);
    rankset_remove(&others, stuck);
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_UNEXPLAINED);
    cause->suspects = stuck;
    claim_places(inquiry, cause, others);
    claim_waiters(inquiry, cause);
    cause->doubt = "no rank is known to hold them up, so MPI may only be slow";
    rankset_join(&inquiry->explained, stuck);
}
