// Finds the ranks that did not come, in a job whose ranks wait for each other outside MPI. This
// rests on stacks, so it is always a guess.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/analysis/stacks/stack_waits.h"
#include "tree-merge/model/intern.h"

#define BY_STACKS "this rests on stacks, which "

enum { NAMED = 3 };

// The ways in which ranks can hold up the others. Each returns those ranks.

static rankset *find_stopped(const struct report *report, const struct stack_waits *waits) {
    rankset *ranks = rankset_share(report->flags[RANK_STOPPED]);
    rankset_join(&ranks, report->flags[RANK_TRACED]);
    return ranks;
}

static rankset *find_ended(const struct report *report, const struct stack_waits *waits) {
    return rankset_share(report->flags[RANK_FINISHED]);
}

// A lost connection means that someone has left, while the rest may only be on their way.
static rankset *find_departed(const struct report *report, const struct stack_waits *waits) {
    return waits->gave_up && !waits->by_reason[SURRENDER_TIMEOUT] ? find_ended(report, waits)
                                                                  : NULL;
}

static rankset *find_elsewhere(const struct report *report, const struct stack_waits *waits) {
    rankset *ranks = tree_ranks(&report->tree);
    rankset_remove(&ranks, waits->all);
    return ranks;
}

static rankset *find_unheard(const struct report *report, const struct stack_waits *waits) {
    rankset *ranks = report_missing(report);
    rankset_remove(&ranks, waits->all);
    return ranks;
}

static rankset *find_minority(const struct report *report, const struct stack_waits *waits) {
    if (!waits->places.count ||
        2 * rankset_count(waits->places.items[0].ranks) <= rankset_count(waits->all))
        return NULL;
    rankset *ranks = NULL;
    for (size_t i = 1; i < waits->places.count; i++)
        rankset_join(&ranks, waits->places.items[i].ranks);
    return ranks;
}

static rankset *find_behind_gpu(const struct report *report, const struct stack_waits *waits) {
    rankset *ranks = NULL;
    ARRAY_EACH (place, waits->places)
        if (place->awaited == AWAITS_GPU)
            rankset_join(&ranks, place->ranks);
    if (rankset_covers(ranks, waits->all))
        rankset_release(&ranks);
    return ranks;
}

static bool shares_its_line(const struct stack_waits *waits, const struct waiting_place *place) {
    ARRAY_EACH (other, waits->places)
        if (other != place && other->call.site == place->call.site)
            return true;
    return false;
}

// For those of each place's ranks that are among `ranks`.
static void claim_waiting(const struct stack_waits *waits, struct cause *cause,
                          const rankset *ranks) {
    size_t named = 0;
    rankset *rest = NULL;
    ARRAY_EACH (place, waits->places) {
        AUTO_RANKSET rankset *here = rankset_intersection(place->ranks, ranks);
        if (here && named++ < NAMED)
            cause_add_claim(
                cause,
                (struct claim){place->awaited == AWAITS_GPU ? CLAIM_WAITS_FOR_GPU
                                                            : CLAIM_WAITS_FOR_RANKS,
                               TAKE(here), .call = place->call,
                               .detail = shares_its_line(waits, place) ? place->caller : NULL});
        else
            rankset_join(&rest, here);
    }
    if (rest)
        cause_add_claim(
            cause, (struct claim){CLAIM_WAITS_FOR_RANKS, rest, .count = CLAIMED(named - NAMED)});
}

// The ways of saying what is wrong with the suspects.

static void claim_odd_place(struct inquiry *inquiry, const struct stack_waits *waits,
                            struct cause *cause) {
    claim_waiting(waits, cause, cause->suspects);
}

static void claim_absent(const struct report *report, struct cause *cause, rankset *ranks,
                         struct claimed_call line) {
    cause_add_claim(cause, (struct claim){CLAIM_ABSENT, ranks, .call = line,
                                          .detail = intern(activity_phrase(report, ranks).text)});
}

// Where a chain of waits outside MPI says what they do, nothing else needs to.
static void claim_chains(const struct report *report, struct cause *cause, rankset **rest) {
    size_t first = cause->claims.count;
    cause_add_claim(cause, (struct claim){CLAIM_ABSENT});
    claim_os_waits(report, cause, rest);
    struct claim *absent = &cause->claims.items[first];
    if (!(absent->ranks = rankset_difference(cause->suspects, *rest)))
        memmove(absent, absent + 1, (--cause->claims.count - first) * sizeof *absent);
}

static void claim_activities(struct inquiry *inquiry, const struct stack_waits *waits,
                             struct cause *cause) {
    AUTO_RANKSET rankset *rest = rankset_share(cause->suspects);
    size_t named = 0;
    claim_chains(inquiry->report, cause, &rest);
    ARRAY_EACH (class, inquiry->classes) {
        rankset *own = named < NAMED - 1 ? rankset_intersection(class->ranks, rest) : NULL;
        named += own != NULL;
        rankset_remove(&rest, own);
        if (own)
            claim_absent(inquiry->report, cause, own,
                         (struct claimed_call){NULL, class->site, class->function});
    }
    if (rest)
        claim_absent(inquiry->report, cause, TAKE(rest), (struct claimed_call){0});
}

static void claim_stopped(struct inquiry *inquiry, const struct stack_waits *waits,
                          struct cause *cause) {
    cause_add_claim(cause, (struct claim){CLAIM_STOPPED, rankset_share(cause->suspects),
                                          .object = intern("stopped by a signal or a debugger")});
}

// The likeliest first.
static const struct absence {
    rankset *(*find)(const struct report *report, const struct stack_waits *waits);
    void (*claim)(struct inquiry *inquiry, const struct stack_waits *waits, struct cause *cause);
} absences[] = {
    {find_stopped, claim_stopped},      {find_departed, claim_activities},
    {find_elsewhere, claim_activities}, {find_ended, claim_activities},
    {find_unheard, claim_activities},   {find_minority, claim_odd_place},
    {find_behind_gpu, claim_odd_place},
};

static void name_suspects(struct inquiry *inquiry, const struct stack_waits *waits,
                          struct cause *cause) {
    for (size_t i = 0; i < COUNT_OF(absences) && waits->all && !cause->suspects; i++)
        if ((cause->suspects = absences[i].find(inquiry->report, waits)))
            absences[i].claim(inquiry, waits, cause);
    if (!cause->suspects)
        cause->doubt = BY_STACKS "show no rank that the others wait for";
    else if (waits->gave_up)
        cause->doubt = BY_STACKS "do not show which ranks a call waits for";
    else
        cause->doubt = BY_STACKS "do not show which ranks a call waits for, or for how long";
}

static void claim_others(struct inquiry *inquiry, const struct stack_waits *waits,
                         struct cause *cause) {
    static const char *const reasons[SURRENDER_COUNT] = {
        [SURRENDER_PEER_LOST] = "a lost connection", [SURRENDER_TIMEOUT] = "a timeout"};
    AUTO_RANKSET rankset *told = rankset_difference(waits->all, cause->suspects);
    claim_waiting(waits, cause, told);
    for (enum surrender reason = SURRENDER_COUNT - 1; reason; reason--)
        if (waits->by_reason[reason])
            cause_add_claim(cause,
                            (struct claim){CLAIM_GAVE_UP, rankset_share(waits->by_reason[reason]),
                                           .detail = intern(reasons[reason])});
    rankset_join(&told, cause->suspects);
    claim_places(inquiry, cause, told);
}

// Ranks that wait in a healthy job are soon somewhere else.
static bool is_moving(const struct report *report, const struct stack_waits *waits) {
    const rankset *moving = report->flags[RANK_MOVING];
    return !waits->gave_up && (report->flags[RANK_PROGRESSING] ||
                               (waits->all ? rankset_meets(waits->all, moving) : moving != NULL));
}

static bool is_any_in_mpi(const struct inquiry *inquiry) {
    ARRAY_EACH (class, inquiry->classes)
        if (class->in_mpi)
            return true;
    return false;
}

bool find_absentees(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    if (!report->failures.count && is_any_in_mpi(inquiry))
        return false;
    AUTO(stack_waits_release) struct stack_waits waits = stack_waits_find(report);
    if (is_moving(report, &waits) || !(waits.all || tree_has_process_group(&report->tree)))
        return false;
    if (!report->causes.count)
        name_suspects(inquiry, &waits, inquiry_add_cause(inquiry, CAUSE_STACKS));
    claim_others(inquiry, &waits, report->causes.items);
    return true;
}
