// Merging reports. Every field has a rule that ignores order: a union, a minimum or a maximum.
#include <string.h>

#include "tree-merge/model/section.h"

size_t section_sort_and_join(void *items, size_t count, size_t size,
                             int (*order)(const void *, const void *),
                             void (*join)(void *kept, void *dropped)) {
    if (count < 2)
        return count;
    qsort(items, count, size, order);
    char *last = items;
    for (char *item = last + size; item < (char *)items + count * size; item += size)
        if (order(last, item) != 0)
            memmove(last += size, item, size);
        else if (join)
            join(last, item);
    return (last - (char *)items) / size + 1;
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
    report_forget_verdict(report);
}

// `moved` says where the nodes of `other` went in the report's tree.
static void append_sections(struct report *report, const struct report *other,
                            const node_id *moved) {
    SECTIONS_EACH (section) {
        size_t first = section->count ? section->count(report) : 0;
        section->append(report, other);
        if (section->move_nodes)
            section->move_nodes(report, first, moved);
    }
}

static uint32_t lowest_rank(const struct report *report) {
    return report->hosts.count ? rankset_first(report->hosts.items[0].ranks) : RANK_LIMIT;
}

void report_merge_all(struct report *report, struct report *const *others, size_t count) {
    uint32_t lowest = lowest_rank(report);
    struct pending_unions pending = {0};
    for (size_t i = 0; i < count; i++) {
        const struct report *other = others[i];
        if (rankset_meets(report->flags[RANK_PROFILED], other->flags[RANK_PROFILED]))
            continue; // its samples would count twice
        // The ranks of a job may run different programs; the job is named for its lowest.
        int order = ORDER(lowest_rank(other), lowest);
        order = order ? order : text_order(report->command, other->command);
        order = order ? order : ORDER(report->run.started, other->run.started);
        if (order < 0) {
            report->command = other->command;
            report->run = other->run;
        }
        lowest = MIN(lowest, lowest_rank(other));
        merge_heading(report, other);
        AUTO_FREE node_id *moved = tree_merge_deferred(&report->tree, &pending, &other->tree);
        append_sections(report, other, moved);
        for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
            rankset_join(&report->flags[flag], other->flags[flag]);
    }
    tree_flush_ends(&report->tree, &pending);
    report_tidy(report);
}

void report_merge(struct report *report, const struct report *other) {
    struct report *one = (struct report *)other;
    report_merge_all(report, &one, 1);
}
