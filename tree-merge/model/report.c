#include "tree-merge/model/report.h"

#include <string.h>

#include "tree-merge/model/intern.h"

const char *transport_name(enum transport transport) {
    static const char *const names[] = {"local", "pmix", "directory", "remote-shell"};
    return names[transport];
}

const char *rank_flag_name(enum rank_flag flag) {
    static const char *const names[RANK_FLAG_COUNT] = {
        "finished", "moving",          "spinning", "blocked",     "stopped",
        "traced",   "uninterruptible", "denied",   "progressing", "settled",
        "cored",    "recorded",        "inexact",  "profiled",    "growing"};
    return names[flag];
}

struct report *report_create(void) {
    struct report *report = NEW(struct report, 1);
    report->trigger = TRIGGER_REQUEST;
    report->idle = NOT_COUNTED;
    tree_init(&report->tree);
    return report;
}

void report_destroy(struct report **pointer) {
    struct report *report = TAKE(*pointer);
    if (!report)
        return;
    tree_release(&report->tree);
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        rankset_release(&report->flags[flag]);
    ARRAY_EACH (failure, report->failures)
        rankset_release(&failure->ranks);
    ARRAY_EACH (host, report->hosts)
        rankset_release(&host->ranks);
    ARRAY_EACH (process, report->processes)
        free(process->threads.items);
    records_release(&report->records);
    free(report->profile.measures.items);
    free(report->failures.items);
    free(report->hosts.items);
    free(report->processes.items);
    free(report->modules.items);
    free(report->notes.items);
    rankset_release(&report->suspects);
    free(report);
}

void report_note(struct report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    *ARRAY_ADD(report->notes) = intern(text);
}

rankset *report_covered(const struct report *report) {
    AUTO_FREE rankset **sets = NEW(rankset *, report->hosts.count);
    for (size_t i = 0; i < report->hosts.count; i++)
        sets[i] = report->hosts.items[i].ranks;
    return rankset_union(sets, report->hosts.count);
}

rankset *report_missing(const struct report *report) {
    rankset *missing = rankset_range(0, report->size);
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    rankset_remove(&missing, seen);
    rankset_remove(&missing, report->flags[RANK_FINISHED]);
    return missing;
}

const struct host *report_host_of(const struct report *report, uint32_t rank) {
    ARRAY_EACH (host, report->hosts)
        if (rankset_has(host->ranks, rank))
            return host;
    return NULL;
}

static int order_by_rank(const void *rank, const void *process) {
    return ORDER(*(const uint32_t *)rank, ((const struct process *)process)->rank);
}

const struct process *report_process(const struct report *report, uint32_t rank) {
    if (!report->processes.count)
        return NULL;
    return bsearch(&rank, report->processes.items, report->processes.count, sizeof(struct process),
                   order_by_rank);
}

const char *report_build_id(const struct report *report, const char *path) {
    ARRAY_EACH (module, report->modules)
        if (module->path == path)
            return module->build_id;
    return NULL;
}
