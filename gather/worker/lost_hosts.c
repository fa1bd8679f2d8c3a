#include "gather/worker/lost_hosts.h"

#include "tree-merge/model/intern.h"

// A fatal MPI error may be no more than a lost connection to the ranks that are gone.
static bool has_cause_of_its_own(const struct report *report) {
    ARRAY_EACH (failure, report->failures)
        if (failure->exit_reason.kind != REASON_MPI_ERROR)
            return true;
    return false;
}

static void add_failure(struct report *report, const rankset *ranks, enum exit_reason_kind kind,
                        const char *cause) {
    nanos time = report->time;
    ARRAY_EACH (failure, report->failures)
        time = MIN(time, failure->time);
    *ARRAY_ADD(report->failures) = (struct failure){.trigger = TRIGGER_KILLED,
                                                    .exit_reason = exit_reason_make(kind, 0),
                                                    .cause = intern(cause),
                                                    .ranks = rankset_share(ranks),
                                                    .time = time};
    report->trigger = MIN(report->trigger, TRIGGER_KILLED);
    report_tidy(report);
}

void lost_hosts_explain(const struct collection *collection, const rankset *uncollected,
                        struct report *report) {
    AUTO_RANKSET rankset *named = request_lost_ranks(collection->request);
    AUTO_RANKSET rankset *vanished = rankset_intersection(named, uncollected);
    // A launcher that ends the job while its failed rank still waits has seen another one die.
    bool has_other_death = collection->request->kind == REQUEST_HOST_LOST || collection->is_hurried;
    if (vanished)
        add_failure(report, vanished, REASON_VANISHED,
                    "its host's agent was ended before it could say more");
    else if (uncollected && has_other_death && !has_cause_of_its_own(report))
        add_failure(report, uncollected, REASON_SILENT,
                    "the usual causes are a lack of memory and a failed host");
}
