// Causes and claims that rest on the chains of waits outside MPI.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

enum { NAMED = 2 };

struct claim os_wait_claim(const struct report *report, enum claim_kind kind, size_t chain,
                           rankset *ranks) {
    const struct os_wait *wait = &report->os_waits.items[chain];
    const struct os_step *last = os_wait_last(wait);
    const struct frame *user = call_site_of(&report->tree, last->node).user_frame;
    struct claim claim = {kind, ranks, .number = CLAIMED(chain),
                          .object = wait->names_differ ? NULL : last->name};
    // Chains that differ only in how their hosts see the holder then make one claim.
    if (kind == CLAIM_WAITS_FOR_FILE_LOCK && claim.object && wait->steps.count == 1 &&
        last->is_main && !last->lock.first && last->lock.last == LOCK_TO_END)
        claim.number = (struct claimed_number){0};
    if (user && user->line)
        claim.call = (struct claimed_call){NULL, intern(frame_place(user).text), user->function};
    return claim;
}

// Whether a thread can never get its lock, whatever the rest of its process does.
static bool is_stuck_for_good(const struct os_wait *wait) {
    const struct os_step *last = os_wait_last(wait);
    return last->owner == OWNER_STEP || last->owner == OWNER_ENDED;
}

// A rank's own chain stands for it. That of another thread only adds to what is said of the rank.
void claim_os_waits(const struct report *report, struct cause *cause, rankset **ranks) {
    AUTO_RANKSET rankset *all = rankset_share(*ranks);
    size_t named[ORIGIN_COUNT] = {0};
    ARRAY_EACH (wait, report->os_waits) {
        bool is_own = wait->origin == ORIGIN_RANK;
        bool matters = is_own || (wait->origin == ORIGIN_THREAD && is_stuck_for_good(wait));
        if (!matters || !rankset_meets(wait->ranks, all) ||
            named[wait->origin]++ >= (is_own ? NAMED : 1u))
            continue;
        rankset *own = rankset_intersection(wait->ranks, all);
        rankset_remove(ranks, is_own ? own : NULL);
        cause_add_claim(cause,
                        os_wait_claim(report, CLAIM_OS_WAIT, wait - report->os_waits.items, own));
    }
}

bool claim_locked_out_threads(const struct report *report, struct cause *cause,
                              const rankset *ranks) {
    ARRAY_EACH (wait, report->os_waits)
        if (wait->origin == ORIGIN_THREAD && wait->steps.items[0].kind != OS_WAIT_GIL &&
            rankset_meets(wait->ranks, ranks)) {
            cause_add_claim(cause,
                            os_wait_claim(report, CLAIM_OS_WAIT, wait - report->os_waits.items,
                                          rankset_intersection(wait->ranks, ranks)));
            return true;
        }
    return false;
}

void find_inner_deadlocks(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    rankset *stuck = NULL;
    ARRAY_EACH (wait, report->os_waits)
        if (wait->origin == ORIGIN_RANK && os_wait_is_deadlock(wait))
            rankset_join(&stuck, wait->ranks);
    rankset_remove(&stuck, inquiry->halted);
    if (!stuck)
        return;
    struct cause *cause = inquiry_add_cause(inquiry, CAUSE_INNER_DEADLOCK);
    cause->suspects = stuck;
    cause->certain = true;
    claim_outside(inquiry, cause, stuck);
    claim_waiters(inquiry, cause);
    rankset_join(&inquiry->explained, stuck);
}

// Any rank may have spawned such a process, so it counts only while all members are in the call.
void find_spawned(struct inquiry *inquiry) {
    const struct report *report = inquiry->report;
    AUTO_RANKSET rankset *parents = NULL;
    ARRAY_EACH (record, report->records)
        RANKSET_EACH (rank,
                      record->kind == RECORD_JOIN && text_among(record->call, "MPI_Comm_spawn*")
                          ? record->ranks
                          : NULL)
            if (!node_degree(&inquiry->graph, rank))
                rankset_add(&parents, rank);
    rankset_remove(&parents, inquiry->explained);
    struct cause cause = {CAUSE_SPAWNED, .doubt = "the ranks wait for processes of another job"};
    ARRAY_EACH (wait, report->os_waits)
        if (parents && wait->origin == ORIGIN_SPAWNED && cause.claims.count < NAMED)
            cause_add_claim(&cause,
                            os_wait_claim(report, CLAIM_OS_WAIT, wait - report->os_waits.items,
                                          rankset_share(wait->ranks)));
    if (!cause.claims.count)
        return;
    AUTO_RANKSET rankset *others = rankset_range(0, report->size);
    rankset_remove(&others, parents);
    claim_places(inquiry, &cause, others);
    rankset_join(&inquiry->explained, parents);
    *ARRAY_ADD(inquiry->report->causes) = cause;
}
