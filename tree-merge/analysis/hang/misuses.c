// Finds ranks that wait in a call which they have made in a way that MPI forbids.
#include "tree-merge/analysis/hang/causes.h"

static const struct misuse {
    enum record_kind record;
    enum claim_kind claim;
} misuses[] = {
    {RECORD_NULL_BUFFER, CLAIM_NULL_BUFFER},
    {RECORD_SHARED_REQUEST, CLAIM_SHARED_REQUEST},
};

static void claim_misuse(const struct inquiry *inquiry, const struct misuse *misuse,
                         struct cause *cause) {
    enum { NAMED = 2 };
    RECORDS_EACH (record, &inquiry->report->records, misuse->record, 0) {
        AUTO_RANKSET rankset *ranks = rankset_intersection(record->ranks, inquiry->settled);
        rankset_join(&cause->suspects, ranks);
        if (ranks && cause->claims.count < NAMED)
            cause_add_claim(cause,
                            (struct claim){misuse->claim, TAKE(ranks),
                                           .call = {record->call, record->site, record->function},
                                           .bytes = {record->bytes > 0, (int64_t)record->bytes}});
    }
}

// What MPI then does is undefined, so nothing is certain.
void find_misuses(struct inquiry *inquiry) {
    for (size_t i = 0; i < COUNT_OF(misuses); i++) {
        struct cause cause = {CAUSE_MISUSE};
        claim_misuse(inquiry, &misuses[i], &cause);
        if (!cause.suspects)
            continue;
        claim_waiters(inquiry, &cause);
        rankset_join(&inquiry->explained, cause.suspects);
        *ARRAY_ADD(inquiry->report->causes) = cause;
    }
}
