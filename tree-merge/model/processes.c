// The section of a report that has the detail of each rank: its pid, state, memory and threads.
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

static int order_processes(const void *a, const void *b) {
    return ORDER(((const struct process *)a)->rank, ((const struct process *)b)->rank);
}

// A rank is in two parts only if one part was delivered twice.
static void join_processes(void *kept, void *dropped) {
    free(((struct process *)dropped)->threads.items);
}

static void tidy_processes(struct report *report) {
    SORT_AND_JOIN(report->processes, order_processes, join_processes);
}

static void append_processes(struct report *report, const struct report *other) {
    ARRAY_EACH (process, other->processes) {
        struct process *copy = ARRAY_ADD(report->processes);
        *copy = *process;
        copy->threads.items = NULL;
        copy->threads.count = 0;
        ARRAY_EACH (thread, process->threads)
            *ARRAY_ADD(copy->threads) = *thread;
    }
}

static void trim_processes(struct report *report) {
    if (report->size <= DETAILED_RANK_LIMIT)
        return;
    AUTO_RANKSET rankset *wanted = report_trim_representatives(report);
    size_t kept = 0;
    ARRAY_EACH (process, report->processes)
        if (rankset_has(wanted, process->rank))
            report->processes.items[kept++] = *process;
        else
            free(process->threads.items);
    if (kept < report->processes.count)
        report_note(report,
                    "Past %d ranks, only unusual and representative ranks keep their pids and "
                    "memory, and .dot files abbreviate long lists of ranks.",
                    DETAILED_RANK_LIMIT);
    report->processes.count = kept;
}

static void release_processes(struct report *report) {
    ARRAY_EACH (process, report->processes)
        free(process->threads.items);
    free(report->processes.items);
}

static size_t count_processes(const struct report *report) {
    return report->processes.count;
}

static void move_threads(struct report *report, size_t first, const node_id *moved) {
    for (size_t i = first; i < report->processes.count; i++)
        ARRAY_EACH (thread, report->processes.items[i].threads)
            thread->node = moved[thread->node];
}

const struct section processes_section = {
    .append = append_processes,
    .tidy = tidy_processes,
    .trim = trim_processes,
    .release = release_processes,
    .count = count_processes,
    .move_nodes = move_threads,
};

static int order_by_rank(const void *rank, const void *process) {
    return ORDER(*(const uint32_t *)rank, ((const struct process *)process)->rank);
}

const struct process *report_process(const struct report *report, uint32_t rank) {
    if (!report->processes.count)
        return NULL;
    return bsearch(&rank, report->processes.items, report->processes.count, sizeof(struct process),
                   order_by_rank);
}

const struct process *report_peak_process(const struct report *report) {
    const struct process *peak = NULL;
    ARRAY_EACH (process, report->processes)
        if (!peak || process->hwm > peak->hwm)
            peak = process;
    return peak;
}
