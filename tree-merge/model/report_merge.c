// Merging reports. Every field has a rule that ignores order: a union, a minimum or a maximum.
#include <string.h>

#include "tree-merge/model/report.h"

// Sorts an array and folds each item into the one before it if `order` finds them equal.
static size_t sort_and_fold(void *items, size_t count, size_t size,
                            int (*order)(const void *, const void *),
                            void (*fold)(void *kept, void *dropped)) {
    if (count < 2)
        return count;
    qsort(items, count, size, order);
    char *last = items;
    for (char *item = last + size; item < (char *)items + count * size; item += size)
        if (order(last, item) != 0)
            memmove(last += size, item, size);
        else if (fold)
            fold(last, item);
    return (last - (char *)items) / size + 1;
}

#define FOLD(array, order, fold) \
    ((array).count = \
         sort_and_fold((array).items, (array).count, sizeof *(array).items, order, fold))

static int order_failure_kinds(const void *left, const void *right) {
    const struct failure *a = left, *b = right;
    int order = ORDER(a->trigger, b->trigger);
    order = order ? order : text_order(a->signal, b->signal);
    order = order ? order : text_order(a->exit_reason, b->exit_reason);
    if (!order && a->trigger == TRIGGER_KILLED) // each keeps its own time
        order = ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : ORDER(a->node, b->node);
}

static int order_failures(const void *left, const void *right) {
    const struct failure *a = left, *b = right;
    int order = ORDER(a->trigger, b->trigger);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : order_failure_kinds(a, b);
}

static void fold_failure(void *kept, void *dropped) {
    struct failure *a = kept, *b = dropped;
    a->causes_differ |= b->causes_differ || a->cause != b->cause;
    int order = ORDER(rankset_first(b->ranks), rankset_first(a->ranks));
    if (order < 0 || (order == 0 && text_order(b->cause, a->cause) > 0))
        a->cause = b->cause;
    if (text_order(b->source, a->source) > 0)
        a->source = b->source;
    a->time = MIN(a->time, b->time);
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static int order_host_names(const void *a, const void *b) {
    return text_order(((const struct host *)a)->name, ((const struct host *)b)->name);
}

static int order_hosts(const void *left, const void *right) {
    const struct host *a = left, *b = right;
    int order = ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : order_host_names(a, b);
}

static void fold_host(void *kept, void *dropped) {
    struct host *a = kept, *b = dropped;
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static int order_processes(const void *a, const void *b) {
    return ORDER(((const struct process *)a)->rank, ((const struct process *)b)->rank);
}

// A rank is in two parts only if one part was delivered twice.
static void fold_process(void *kept, void *dropped) {
    free(((struct process *)dropped)->threads.items);
}

static int order_modules(const void *left, const void *right) {
    const struct module *a = left, *b = right;
    int order = text_order(a->path, b->path);
    return order ? order : text_order(a->build_id, b->build_id);
}

static int order_notes(const void *a, const void *b) {
    return text_order(*(const char *const *)a, *(const char *const *)b);
}

static void tidy_records(struct report *report) {
    records_tidy(&report->records, report->flags[RANK_RECORDED], report->flags[RANK_INEXACT]);
}

// Counters add up, so where two parts share ranks, what one has settled must not come again.
static void append_records(struct report *report, const struct report *other) {
    const rankset *own = report->flags[RANK_RECORDED], *theirs = other->flags[RANK_RECORDED];
    bool overlap = rankset_meets(own, theirs);
    if (overlap) {
        tidy_records(report);
        records_drop_settled(&report->records, 0, theirs);
    }
    size_t before = report->records.count;
    ARRAY_EACH (record, other->records) {
        struct comm_record *copy = ARRAY_ADD(report->records);
        *copy = *record;
        copy->ranks = rankset_share(record->ranks);
    }
    if (overlap)
        records_drop_settled(&report->records, before, own);
}

void report_tidy(struct report *report) {
    FOLD(report->failures, order_failure_kinds, fold_failure);
    ARRAY_SORT(report->failures, order_failures);
    FOLD(report->hosts, order_host_names, fold_host);
    ARRAY_SORT(report->hosts, order_hosts);
    FOLD(report->processes, order_processes, fold_process);
    FOLD(report->modules, order_modules, NULL);
    profile_tidy(&report->profile, false);
    tidy_records(report);
    report->notes.count = sort_and_fold(report->notes.items, report->notes.count,
                                        sizeof(const char *), order_notes, NULL);
}

static void merge_heading(struct report *report, const struct report *other) {
    if (text_order(other->job_id, report->job_id) > 0)
        report->job_id = other->job_id;
    if (text_order(other->core_directory, report->core_directory) > 0)
        report->core_directory = other->core_directory;
    report->idle = MIN(report->idle, other->idle);
    report->size = MAX(report->size, other->size);
    report->trigger = MIN(report->trigger, other->trigger);
    report->transport = MAX(report->transport, other->transport);
    if (other->time && (!report->time || other->time < report->time))
        report->time = other->time;
    rankset_release(&report->suspects);
    report->verdict = report->evidence = NULL;
    report->proven = false;
}

static void append_lists(struct report *report, const struct report *other, const node_id *moved) {
    ARRAY_EACH (failure, other->failures) {
        struct failure *copy = ARRAY_ADD(report->failures);
        *copy = *failure;
        copy->node = moved[failure->node];
        copy->ranks = rankset_share(failure->ranks);
    }
    ARRAY_EACH (host, other->hosts)
        *ARRAY_ADD(report->hosts) = (struct host){host->name, rankset_share(host->ranks)};
    ARRAY_EACH (process, other->processes) {
        struct process *copy = ARRAY_ADD(report->processes);
        *copy = *process;
        memset(&copy->threads, 0, sizeof copy->threads);
        ARRAY_EACH (thread, process->threads)
            *ARRAY_ADD(copy->threads) = (struct thread){thread->tid, moved[thread->node]};
    }
    ARRAY_EACH (module, other->modules)
        *ARRAY_ADD(report->modules) = *module;
    ARRAY_EACH (note, other->notes)
        *ARRAY_ADD(report->notes) = *note;
}

static uint32_t lowest_rank(const struct report *report) {
    return report->hosts.count ? rankset_first(report->hosts.items[0].ranks) : RANK_LIMIT;
}

void report_merge_all(struct report *report, struct report *const *others, size_t count) {
    uint32_t lowest = lowest_rank(report);
    struct pending_unions pile = {0};
    for (size_t i = 0; i < count; i++) {
        const struct report *other = others[i];
        if (rankset_meets(report->flags[RANK_PROFILED], other->flags[RANK_PROFILED]))
            continue; // its samples would count twice
        // The ranks of a job may run different programs; the job is named for its lowest.
        int order = ORDER(lowest_rank(other), lowest);
        if (order < 0 || (order == 0 && text_order(other->command, report->command) > 0))
            report->command = other->command;
        lowest = MIN(lowest, lowest_rank(other));
        merge_heading(report, other);
        append_records(report, other);
        profile_append(&report->profile, &other->profile);
        for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
            rankset_join(&report->flags[flag], other->flags[flag]);
        AUTO_FREE node_id *moved = tree_merge_piled(&report->tree, &pile, &other->tree);
        append_lists(report, other, moved);
    }
    tree_settle_ends(&report->tree, &pile);
    report_tidy(report);
}

void report_merge(struct report *report, const struct report *other) {
    struct report *one = (struct report *)other;
    report_merge_all(report, &one, 1);
}
