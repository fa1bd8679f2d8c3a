#include "tree-merge/analysis/stacks/surrender.h"

static const struct {
    enum surrender surrender;
    const char *source, *phrase; // the text has both
} surrender_rows[] = {
    {SURRENDER_TIMEOUT, "gloo/transport/", "Timed out waiting"},
    {SURRENDER_TIMEOUT, "monitoredBarrier", "failed to pass"},
    {SURRENDER_TIMEOUT, "monitoredBarrier", "timed out"},
    {SURRENDER_TIMEOUT, "DistStoreError", "wait timeout"},
    {SURRENDER_TIMEOUT, "DistStoreError", "waiting for clients"},
    {SURRENDER_TIMEOUT, "DistNetworkError", "timed out"},
    {SURRENDER_TIMEOUT, "Watchdog", "collective operation timeout"},
    {SURRENDER_PEER_LOST, "gloo/transport/", "Connection closed by peer"},
    {SURRENDER_PEER_LOST, "gloo/transport/", "Connection reset by peer"},
    {SURRENDER_PEER_LOST, "gloo/transport/", "Broken pipe"},
    {SURRENDER_PEER_LOST, "gloo/transport/", "caused pair closure"},
    {SURRENDER_PEER_LOST, "DistNetworkError", "Connection"},
    {SURRENDER_PEER_LOST, "NCCL", "remote process exited"},
};

static enum surrender surrender_in(const char *text) {
    for (size_t i = 0; text && i < COUNT_OF(surrender_rows); i++)
        if (strstr(text, surrender_rows[i].source) && strstr(text, surrender_rows[i].phrase))
            return surrender_rows[i].surrender;
    return SURRENDER_NONE;
}

enum surrender surrender_of_exception(const struct script_exception *exception) {
    AUTO_FREE char *text = script_exception_text(exception);
    return surrender_in(text);
}

// NCCL's watchdog aborts the rank. Any other signal is the rank's own fault, and a script that has
// caught the exception and exited may have printed it.
enum surrender surrender_of_failure(const struct report *report, const struct failure *failure) {
    if (failure->trigger == TRIGGER_KILLED ||
        (failure->signal && strcmp(failure->signal, "SIGABRT") != 0))
        return SURRENDER_NONE;
    const struct script_exception *exception =
        report_exception_of(report, rankset_first(failure->ranks));
    if (exception)
        return surrender_of_exception(exception);
    return MAX(surrender_in(failure->cause), surrender_in(failure->message));
}

bool report_blames_failures(const struct report *report) {
    ARRAY_EACH (failure, report->failures)
        if (!surrender_of_failure(report, failure))
            return true;
    return false;
}

void report_drop_surrenders(struct report *report) {
    if (!report_blames_failures(report))
        return;
    size_t kept = 0;
    ARRAY_EACH (failure, report->failures)
        if (!surrender_of_failure(report, failure))
            report->failures.items[kept++] = *failure;
        else
            rankset_release(&failure->ranks);
    if (kept < report->failures.count)
        report->trigger = report->failures.items[0].trigger;
    report->failures.count = kept;
}
