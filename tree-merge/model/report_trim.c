#include "tree-merge/model/report_trim.h"

#include <string.h>

#include "tree-merge/model/intern.h"
#include "tree-merge/model/tree_view.h"

enum { REPRESENTATIVES = 8 }; // so a stack with no more ranks than this keeps them all

static size_t share_of(const struct report *report, size_t limit, size_t floor) {
    AUTO_RANKSET rankset *covered = report_covered(report);
    return MAX(floor, limit * rankset_count(covered) / MAX(report->size, 1));
}

typedef ARRAY(rankset *) set_list;

static void add_lowest(set_list *chosen, const rankset *ranks) {
    rankset *lowest = NULL;
    RANKSET_EACH (rank, ranks) {
        rankset_add(&lowest, rank);
        if (rankset_count(lowest) == REPRESENTATIVES)
            break;
    }
    if (lowest)
        *ARRAY_ADD(*chosen) = lowest;
}

static rankset *take_union(set_list *sets) {
    rankset *all = rankset_union(sets->items, sets->count);
    ARRAY_EACH (set, *sets)
        rankset_release(set);
    free(sets->items);
    return all;
}

// Those that a verdict may name because of their state.
static rankset *unusual_ranks(const struct report *report) {
    static const enum rank_flag flags[] = {RANK_STOPPED, RANK_TRACED, RANK_UNINTERRUPTIBLE,
                                           RANK_DENIED,  RANK_CORED,  RANK_GROWING};
    set_list chosen = {0};
    ARRAY_EACH (failure, report->failures)
        add_lowest(&chosen, failure->ranks);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        add_lowest(&chosen, report->flags[flags[i]]);
    return take_union(&chosen);
}

// In a profile every rank has many stacks, so it is the extremes that stand for the rest.
static rankset *representative_ranks(const struct report *report) {
    set_list chosen = {0};
    ARRAY_EACH (node, report->tree.nodes)
        if (!report->profile.interval)
            add_lowest(&chosen, node->ends[ROLE_LEAD]);
    *ARRAY_ADD(chosen) = unusual_ranks(report);
    rankset *ranks = take_union(&chosen);
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == MEASURE_AREA && measure->weight.ranks) {
            rankset_add(&ranks, measure->weight.max_rank);
            if (measure->weight.min_rank < RANK_LIMIT)
                rankset_add(&ranks, measure->weight.min_rank);
        }
    const struct process *peak = NULL;
    ARRAY_EACH (process, report->processes)
        if (!peak || process->hwm > peak->hwm)
            peak = process;
    if (peak)
        rankset_add(&ranks, peak->rank);
    return ranks;
}

static void limit_processes(struct report *report) {
    if (report->size <= DETAILED_RANK_LIMIT)
        return;
    AUTO_RANKSET rankset *wanted = representative_ranks(report);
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

struct stack {
    node_id end;
    enum { UNUSUAL, COMMON, OUTSIDE_MPI, ORDINARY, SIDE_THREAD } claim; // the first are kept first
    uint32_t count, first;
};
typedef ARRAY(struct stack) stack_list;

static int order_stacks(const void *left, const void *right) {
    const struct stack *a = left, *b = right;
    int order = ORDER(a->claim, b->claim);
    order = order ? order : ORDER(a->count, b->count);
    order = order ? order : ORDER(a->first, b->first);
    return order ? order : ORDER(a->end, b->end);
}

static stack_list list_stacks(const struct report *report) {
    AUTO_RANKSET rankset *unusual = unusual_ranks(report);
    AUTO_RANKSET rankset *covered = report_covered(report);
    stack_list stacks = {0};
    for (node_id id = 1; id < report->tree.nodes.count; id++) {
        rankset *const *ends = tree_node(&report->tree, id)->ends;
        const rankset *lead = ends[ROLE_LEAD], *ranks = lead ? lead : ends[ROLE_OTHER];
        if (!ranks)
            continue;
        bool common = rankset_count(ranks) > MAX(rankset_count(covered) / 64, 1);
        *ARRAY_ADD(stacks) = (struct stack){id,
                                            rankset_meets(lead, unusual)             ? UNUSUAL
                                            : common                                 ? COMMON
                                            : !lead                                  ? SIDE_THREAD
                                            : call_site_of(&report->tree, id).in_mpi ? ORDINARY
                                                                                     : OUTSIDE_MPI,
                                            rankset_count(ranks), rankset_first(ranks)};
    }
    ARRAY_SORT(stacks, order_stacks);
    return stacks;
}

// Marks the nodes of whole stacks, until there are `limit`.
static bool *choose_nodes(const struct report *report, size_t limit) {
    const struct tree *tree = &report->tree;
    bool *kept = NEW(bool, tree->nodes.count);
    stack_list stacks = list_stacks(report);
    size_t count = 0;
    kept[ROOT] = true;
    ARRAY_EACH (stack, stacks)
        for (node_id id = count < limit ? stack->end : ROOT; !kept[id];
             id = tree_node(tree, id)->parent, count++)
            kept[id] = true;
    free(stacks.items);
    return kept;
}

// The call of MPI or libc stays, since verdicts go by it.
static node_id add_stump(struct tree *tree, const struct tree *source, node_id end) {
    node_id id = tree_child(tree, ROOT, &(struct frame){.function = intern(FRAME_TRUNCATED)});
    const struct frame *call = call_site_of(source, end).call;
    struct frame frame = call ? frame_function(*call) : (struct frame){0};
    return call ? tree_child(tree, id, &frame) : id;
}

// Returns where each node went, and the caller frees that.
static node_id *copy_chosen(struct tree *tree, const struct tree *source, const bool *kept) {
    node_id *moved = NEW(node_id, source->nodes.count);
    struct pending_unions pile = {0};
    for (node_id id = 0; id < source->nodes.count; id++) {
        const struct node *node = tree_node(source, id);
        if (id != ROOT && kept[id])
            moved[id] = tree_child(tree, moved[node->parent], &node->frame);
        else if (id != ROOT && (node->ends[ROLE_LEAD] || node->ends[ROLE_OTHER]))
            moved[id] = add_stump(tree, source, id);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            tree_add_ends(tree, &pile, moved[id], role, node->ends[role]);
    }
    tree_settle_ends(tree, &pile);
    return moved;
}

// A profile's tree is limited where it is sampled, and hardly grows with the number of hosts.
static void limit_stacks(struct report *report) {
    size_t limit = share_of(report, JOB_NODE_LIMIT, NODE_FLOOR);
    if (report->tree.nodes.count <= limit || report->profile.interval)
        return;
    AUTO_FREE bool *kept = choose_nodes(report, limit);
    if (!memchr(kept, false, report->tree.nodes.count))
        return;
    AUTO(tree_release) struct tree whole = report->tree;
    tree_init(&report->tree);
    AUTO_FREE node_id *moved = copy_chosen(&report->tree, &whole, kept);
    ARRAY_EACH (failure, report->failures)
        failure->node = moved[failure->node];
    ARRAY_EACH (process, report->processes)
        ARRAY_EACH (thread, process->threads)
            thread->node = moved[thread->node];
    report_note(report, "There were too many different stacks: those under " FRAME_TRUNCATED
                        " keep only their last call.");
}

// A rank that is inexact has no counters that count, so its peers' come to nothing as well.
static void limit_counters(struct report *report) {
    size_t count = 0;
    ARRAY_EACH (record, report->records)
        count += record_is_counter(record);
    if (count <= share_of(report, JOB_COUNTER_LIMIT, COUNTER_FLOOR))
        return;
    set_list dropped = {0};
    ARRAY_EACH (record, report->records)
        if (record_is_counter(record))
            *ARRAY_ADD(dropped) = TAKE(record->ranks);
    AUTO_RANKSET rankset *ranks = take_union(&dropped);
    rankset_join(&report->flags[RANK_INEXACT], ranks);
    report_note(report,
                "Ranks had too many different peers: some counts of messages were dropped.");
}

static void limit_records(struct report *report) {
    size_t count = 0;
    ARRAY_EACH (record, report->records)
        count += record->ranks != NULL;
    if (count <= share_of(report, JOB_RECORD_LIMIT, RECORD_FLOOR))
        return;
    records_release(&report->records);
    rankset_release(&report->flags[RANK_RECORDED]);
    report_note(report, "The MPI records were too varied to gather: some hosts' were dropped.");
}

void report_apply_limits(struct report *report) {
    size_t notes = report->notes.count;
    limit_stacks(report);
    limit_processes(report);
    limit_counters(report);
    limit_records(report);
    if (report->notes.count > notes)
        report_tidy(report);
}
