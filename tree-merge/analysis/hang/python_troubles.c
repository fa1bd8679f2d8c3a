// What exceptions and the garbage collector add to the causes of a hang.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/analysis/stacks/surrender.h"
#include "tree-merge/model/intern.h"

#define MAY_BE_ROUTINE "the exception may be one that the script expects"

enum { NAMED = 2 };

static rankset *ranks_told_of(const struct cause *cause) {
    rankset *ranks = rankset_share(cause->suspects);
    ARRAY_EACH (claim, cause->claims)
        if (claim->kind != CLAIM_LOCATED && claim->kind != CLAIM_WAITS_BEHIND)
            rankset_join(&ranks, claim->ranks);
    return ranks;
}

// A rank that an exception has thrown off its path is at odds with the others wherever it lands.
// In the other causes the suspects hold up the job whatever anyone has raised.
static bool may_come_of_exception(const struct cause *cause) {
    return cause->kind == CAUSE_COLLECTIVE_MISMATCH || cause->kind == CAUSE_DEADLOCK ||
           cause->kind == CAUSE_STACKS || cause->kind == CAUSE_UNEXPLAINED;
}

static void insert_claim(struct cause *cause, size_t index, struct claim claim) {
    cause_add_claim(cause, claim);
    struct claim *place = cause->claims.items + index;
    memmove(place + 1, place, (cause->claims.count - 1 - index) * sizeof *place);
    *place = claim;
}

static struct claim exception_claim(const struct script_exception *exception, rankset *ranks) {
    const struct frame *place = &exception->place;
    bool has_own_message = rankset_has(ranks, rankset_first(exception->ranks));
    return (struct claim){
        exception->is_uncaught ? CLAIM_UNCAUGHT_EXCEPTION : CLAIM_HANDLES_EXCEPTION, ranks,
        .call = {NULL, place->file ? intern(frame_place(place).text) : NULL, place->function},
        .object = exception->type, .detail = has_own_message ? exception->message : NULL};
}

// Returns those of `among` that have such an exception.
static rankset *claim_exceptions(const struct report *report, struct cause *cause, bool uncaught,
                                 const rankset *among) {
    rankset *raised = NULL;
    size_t named = 0;
    ARRAY_EACH (exception, report->exceptions) {
        AUTO_RANKSET rankset *ranks = exception->is_uncaught == uncaught
                                          ? rankset_intersection(exception->ranks, among)
                                          : NULL;
        rankset_join(&raised, ranks);
        if (ranks && named < NAMED)
            insert_claim(cause, named++, exception_claim(exception, TAKE(ranks)));
    }
    return raised;
}

static void blame(struct cause *cause, const rankset *raised, bool uncaught) {
    if (!uncaught && !rankset_equal(cause->suspects, raised))
        cause->doubt = MAY_BE_ROUTINE;
    else if (uncaught && cause->certain)
        cause->doubt = NULL;
    rankset_release(&cause->suspects);
    cause->suspects = rankset_share(raised);
}

// An exception that every rank has raised sets none of them apart.
static void explain_by_exceptions(const struct report *report, struct cause *cause,
                                  rankset **untold) {
    AUTO_RANKSET rankset *involved = ranks_told_of(cause);
    bool may_blame = may_come_of_exception(cause);
    AUTO_RANKSET rankset *among =
        rankset_intersection(may_blame ? involved : cause->suspects, *untold);
    AUTO_RANKSET rankset *handling = claim_exceptions(report, cause, false, among);
    AUTO_RANKSET rankset *leaving = claim_exceptions(report, cause, true, *untold);
    rankset_remove(untold, handling);
    rankset_remove(untold, leaving);
    const rankset *raised = leaving ? leaving : handling;
    if (may_blame && raised && rankset_count(raised) < report->size)
        blame(cause, raised, leaving != NULL);
}

void explain_by_python(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    AUTO_RANKSET rankset *untold = NULL;
    ARRAY_EACH (exception, report->exceptions)
        if (!surrender_of_exception(exception))
            rankset_join(&untold, exception->ranks);
    ARRAY_EACH (cause, report->causes) {
        if (untold)
            explain_by_exceptions(report, cause, &untold);
        AUTO_RANKSET rankset *involved =
            report->flags[RANK_COLLECTING] ? ranks_told_of(cause) : NULL;
        rankset *collecting = rankset_intersection(report->flags[RANK_COLLECTING], involved);
        if (collecting)
            cause_add_claim(cause, (struct claim){CLAIM_COLLECTS_GARBAGE, collecting});
    }
}
