#include "tree-merge/analysis/mpi/stretches.h"

#include <string.h>

static void mark_each(bool *starts, const rankset *ranks) {
    RANKSET_EACH (rank, ranks)
        starts[rank] = starts[rank + 1] = true;
}

static void mark_ends(bool *starts, const rankset *ranks) {
    size_t count;
    for (const struct run *run = rankset_runs(ranks, &count); count--; run++) {
        starts[run->first] = starts[run->last + 1] = true;
        for (uint32_t rank = run->first; run->stride > 1 && rank <= run->last; rank += run->stride)
            starts[rank] = starts[rank + 1] = true;
    }
}

static bool shifts_with_rank(const struct comm_record *record) {
    return record->form == PEER_OFFSET && record->kind != RECORD_TARGET &&
           record->kind != RECORD_LEADER && record->kind != RECORD_JOIN;
}

static void follow_range(bool *starts, const bool *before, int64_t size, struct run run,
                         int64_t distance) {
    int64_t end = run.last + 1, inside = MIN(MAX(run.first, -distance), end),
            outside = MAX(MIN(end, size - distance), inside);
    memset(starts + run.first, true, inside - run.first);
    memset(starts + outside, true, end - outside);
    for (int64_t rank = inside; rank < outside; rank++) {
        const bool *next = memchr(before + rank + distance, true, outside - rank);
        if (!next)
            break;
        starts[rank = next - before - distance] = true;
    }
}

// A rank starts a stretch if one of its peers does, or lies outside the job.
static void follow_peers(const struct report *report, bool *starts) {
    AUTO_FREE bool *before = memory_copy(starts, report->size);
    ARRAY_EACH (record, report->records) {
        size_t count = 0;
        const struct run *run = record_is_queued(record) && shifts_with_rank(record)
                                    ? rankset_runs(record->ranks, &count)
                                    : NULL;
        for (; count--; run++)
            if (run->stride == 1)
                follow_range(starts, before, report->size, *run, record->peer);
    }
}

bool *stretches_of(const struct report *report, const rankset *apart) {
    bool *starts = NEW(bool, report->size + 1);
    starts[0] = true;
    mark_each(starts, apart);
    return starts;
}

bool *stretches_find(const struct report *report, const rankset *exact, const rankset *apart) {
    bool *starts = stretches_of(report, apart);
    mark_ends(starts, exact);
    ARRAY_EACH (record, report->records)
        if (record_is_queued(record))
            (shifts_with_rank(record) ? mark_ends : mark_each)(starts, record->ranks);
    follow_peers(report, starts); // whether a receive can be told depends on its sender
    follow_peers(report, starts); // and a send depends on its receiver's receives
    return starts;
}
