// What the ranks' states and stacks alone say of a hang.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/intern.h"

static const struct {
    enum rank_flag flag;
    const char *state, *doubt;
} halts[] = {{RANK_STOPPED, "stopped by a signal"},
             {RANK_TRACED, "held by a debugger"},
             {RANK_UNINTERRUPTIBLE, "stuck in the kernel (state D)", "its I/O may only be slow"}};

static const rankset *ranks_halted_by(const struct report *report, enum rank_flag flag) {
    bool is_passing = flag == RANK_UNINTERRUPTIBLE && report->flags[RANK_PROGRESSING];
    return is_passing ? NULL : report->flags[flag];
}

rankset *halted_ranks(const struct report *report) {
    rankset *halted = NULL;
    for (size_t i = 0; i < COUNT_OF(halts); i++)
        rankset_join(&halted, ranks_halted_by(report, halts[i].flag));
    return halted;
}

// For ranks whose trouble is not the program's.
static void claim_shared_host(const struct report *report, struct cause *cause) {
    const struct host *host = report_host_of(report, rankset_first(cause->suspects));
    if (host && report->hosts.count > 1 && rankset_count(cause->suspects) > 1 &&
        rankset_covers(host->ranks, cause->suspects))
        cause_add_claim(cause, (struct claim){CLAIM_SAME_HOST, rankset_share(cause->suspects),
                                              .object = host->name});
}

// A rank that cannot run holds up whoever needs it, whatever its records say.
bool find_halted(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    for (size_t i = 0; i < COUNT_OF(halts); i++) {
        const rankset *ranks = ranks_halted_by(report, halts[i].flag);
        if (!ranks)
            continue;
        const struct process *process = report_process(report, rankset_first(ranks));
        bool has_function = halts[i].flag == RANK_UNINTERRUPTIBLE && process && process->waits_in;
        struct cause *cause = inquiry_add_cause(inquiry, CAUSE_STOPPED);
        cause->suspects = rankset_share(ranks);
        cause->doubt = halts[i].doubt;
        cause_add_claim(cause,
                        (struct claim){CLAIM_STOPPED, rankset_share(ranks),
                                       .call.name = has_function ? process->waits_in : NULL,
                                       .object = intern(halts[i].state),
                                       .detail = intern(activity_phrase(report, ranks).text)});
        claim_waiters(inquiry, cause);
        claim_shared_host(report, cause);
    }
    rankset_join(&inquiry->explained, inquiry->halted);
    return inquiry->halted != NULL;
}

void claim_places(const struct inquiry *inquiry, struct cause *cause, const rankset *except) {
    enum { NAMED = 2 };
    AUTO(equivalence_classes_release)
    class_list classes = equivalence_classes_find(inquiry->report, except);
    size_t named = classes.count == NAMED + 1 ? classes.count : MIN(classes.count, NAMED);
    rankset_list rest = {0};
    ARRAY_EACH (class, classes)
        if (class < classes.items + named)
            cause_add_claim(cause, (struct claim){CLAIM_LOCATED, rankset_share(class->ranks),
                                                  .call = {class->in_mpi ? class->call : NULL,
                                                           class->site, class->function},
                                                  .detail = class->place});
        else
            *ARRAY_ADD(rest) = rankset_share(class->ranks);
    if (rest.count)
        cause_add_claim(cause, (struct claim){CLAIM_LOCATED, rankset_take_union(&rest),
                                              .count = CLAIMED(classes.count - named)});
}

// A rank may be in a call of MPI's that is not recorded.
void claim_outside(const struct inquiry *inquiry, struct cause *cause, const rankset *ranks) {
    enum { NAMED = 3 };
    rankset *rest = rankset_share(ranks);
    size_t named = 0;
    claim_os_waits(inquiry->report, cause, &rest);
    ARRAY_EACH (class, inquiry->classes) {
        rankset *own = named < NAMED ? rankset_intersection(class->ranks, rest) : NULL;
        if (!own)
            continue;
        named++;
        rankset_remove(&rest, own);
        struct claim *claim = cause_add_claim(
            cause, (struct claim){class->in_mpi ? CLAIM_LOCATED : CLAIM_OUTSIDE_MPI, own,
                                  .call = {NULL, class->site, class->function}});
        claim->detail =
            class->in_mpi ? class->place : intern(activity_phrase(inquiry->report, own).text);
    }
    if (rest)
        cause_add_claim(
            cause, (struct claim){CLAIM_OUTSIDE_MPI, rest,
                                  .detail = intern(activity_phrase(inquiry->report, rest).text)});
}

// Without counters, only a rank that gets from one MPI call to another shows progress.
static rankset *moving_ranks(const struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    if (report->flags[RANK_PROGRESSING] ||
        (report->idle != NOT_COUNTED && report->flags[RANK_RECORDED]))
        return rankset_share(report->flags[RANK_PROGRESSING]);
    bool any_in_mpi = false;
    ARRAY_EACH (class, inquiry->classes)
        any_in_mpi |= class->in_mpi;
    ARRAY_EACH (class, inquiry->classes)
        if ((class->in_mpi || !any_in_mpi) &&
            rankset_meets(class->ranks, report->flags[RANK_MOVING]))
            return rankset_share(report->flags[RANK_MOVING]);
    return NULL;
}

// The loop of the lowest rank that has one, for the ranks that have just the same calls in theirs.
// Its count and time are the least among them.
static void claim_loop(const struct report *report, struct cause *cause) {
    enum { NAMED = 4 };
    AUTO_RANKSET rankset *ranks = NULL;
    record_list calls = {0};
    RECORDS_EACH (record, &report->records, RECORD_LOOP, 0)
        rankset_join(&ranks, record->ranks);
    uint32_t lowest = rankset_first(ranks);
    RECORDS_EACH (record, &report->records, RECORD_LOOP, 0)
        if (rankset_has(record->ranks, lowest))
            *ARRAY_ADD(calls) = *record;
    RECORDS_EACH (record, &report->records, RECORD_LOOP, 0) {
        bool is_in_loop = false;
        ARRAY_EACH (call, calls)
            is_in_loop |= call->call == record->call && call->site == record->site;
        if (!is_in_loop)
            rankset_remove(&ranks, record->ranks);
    }
    uint64_t count = UINT64_MAX, microseconds = UINT64_MAX;
    RECORDS_EACH (record, &report->records, RECORD_LOOP, 0)
        if (rankset_meets(record->ranks, ranks)) {
            count = MIN(count, record->count);
            microseconds = MIN(microseconds, record->microseconds);
        }
    for (size_t i = 0; i < MIN(calls.count, NAMED); i++) {
        const struct comm_record *call = &calls.items[i];
        cause_add_claim(cause,
                        (struct claim){CLAIM_LOOPS, rankset_share(ranks),
                                       .call = {call->call, call->site, call->function},
                                       .number = CLAIMED(calls.count), .count = CLAIMED(count),
                                       .microseconds = CLAIMED(microseconds)});
    }
    free(calls.items);
}

bool find_moving(struct inquiry *inquiry) {
    rankset *moving = moving_ranks(inquiry);
    if (!moving)
        return false;
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_MOVING);
    cause_add_claim(cause, (struct claim){CLAIM_PROGRESSES, moving});
    claim_loop(inquiry->report, cause);
    if (inquiry->report->causes.count == 1)
        claim_places(inquiry, cause, NULL);
    return true;
}

bool find_silent(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    AUTO_RANKSET rankset *silent = report_missing(report);
    rankset_remove(&silent, report->flags[RANK_DENIED]);
    rankset_remove(&silent, report->flags[RANK_RECORDED]);
    if (!silent || rankset_count(silent) == report->size)
        return false;
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_SILENT);
    cause->suspects = rankset_share(silent);
    cause->doubt = "the ranks may be well, and only out of ATP's reach";
    cause_add_claim(cause, (struct claim){CLAIM_SILENT, rankset_share(silent)});
    if (report->causes.count == 1)
        claim_places(inquiry, cause, silent);
    claim_shared_host(report, cause);
    return true;
}

// Ranks outside MPI while the others wait in it, or else the few that wait in an odd place.
void find_in_stacks(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    class_list classes = inquiry->classes;
    AUTO_RANKSET rankset *inside = NULL;
    AUTO_RANKSET rankset *outside = NULL;
    ARRAY_EACH (class, classes)
        rankset_join(class->in_mpi ? &inside : &outside, class->ranks);
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_STACKS);
    if (inside && outside) {
        cause->suspects = rankset_share(outside);
        claim_outside(inquiry, cause, outside);
    } else if (inside && classes.count > 1 &&
               2 * rankset_count(classes.items[0].ranks) > rankset_count(inside)) {
        cause->suspects = rankset_difference(inside, classes.items[0].ranks);
        claim_places(inquiry, cause, classes.items[0].ranks);
    } else if (outside && report->size > 1) {
        cause_add_claim(cause, (struct claim){CLAIM_OUTSIDE_MPI, rankset_share(outside)});
    }
    claim_places(inquiry, cause, cause->suspects);
    if (!report->flags[RANK_RECORDED])
        cause->doubt =
            "there are no MPI records, which need atp-run, so this goes by stacks and samples";
    else if (cause->suspects)
        cause->doubt = "the MPI records do not say who waits for whom, so this goes by stacks";
    else
        cause->doubt = "the MPI records show no rank that others wait for";
}
