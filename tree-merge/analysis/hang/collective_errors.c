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

static void check_comm(struct inquiry *inquiry, uint64_t comm) {
    const struct report *report = inquiry->report;
    struct cause cause = {0};
    AUTO_RANKSET rankset *held = NULL;
    if (concurrent_collectives_find(report, comm, &cause)) {
        RECORDS_EACH (join, &report->records, RECORD_JOIN, comm)
            rankset_join(&held, join->ranks);
    } else if (!collective_mismatch_find(report, comm, &cause, &held)) {
        return;
    }
    place_calls(inquiry, &cause);
    RECORDS_EACH (join, &report->records, RECORD_JOIN, comm)
        cause.certain |= !join->any && !join->done && rankset_meets(join->ranks, held) &&
                         rankset_covers(inquiry->settled, held) && !join->polls;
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
