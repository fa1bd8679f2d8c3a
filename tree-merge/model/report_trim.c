#include "tree-merge/model/report_trim.h"

#include <string.h>

#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/section.h"

enum { REPRESENTATIVES = 8 }; // so a stack with no more ranks than this keeps them all

size_t report_trim_limit(const struct report *report, size_t limit, size_t floor) {
    AUTO_RANKSET rankset *covered = report_covered(report);
    return MAX(floor, limit * rankset_count(covered) / MAX(report->size, 1));
}

static void add_lowest(rankset_list *chosen, const rankset *ranks) {
    rankset *lowest = NULL;
    RANKSET_EACH (rank, ranks) {
        rankset_add(&lowest, rank);
        if (rankset_count(lowest) == REPRESENTATIVES)
            break;
    }
    if (lowest)
        *ARRAY_ADD(*chosen) = lowest;
}

// Those that a verdict may name because of their state.
static rankset *unusual_ranks(const struct report *report) {
    static const enum rank_flag flags[] = {RANK_STOPPED, RANK_TRACED, RANK_UNINTERRUPTIBLE,
                                           RANK_DENIED,  RANK_CORED,  RANK_GROWING};
    rankset_list chosen = {0};
    ARRAY_EACH (failure, report->failures)
        add_lowest(&chosen, failure->ranks);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        add_lowest(&chosen, report->flags[flags[i]]);
    return rankset_take_union(&chosen);
}

// In a profile every rank has many stacks, so it is the extremes that stand for the rest.
rankset *report_trim_representatives(const struct report *report) {
    rankset_list chosen = {0};
    ARRAY_EACH (node, report->tree.nodes)
        if (!report_was_sampled(report))
            add_lowest(&chosen, node->ends[ROLE_LEAD]);
    *ARRAY_ADD(chosen) = unusual_ranks(report);
    rankset *ranks = rankset_take_union(&chosen);
    ARRAY_EACH (measure, report->profile.measures)
        if ((measure->kind == MEASURE_AREA || measure->kind == MEASURE_WORK) &&
            measure->weight.ranks) {
            rankset_add(&ranks, measure->weight.max_rank);
            if (measure->weight.min_rank < RANK_LIMIT)
                rankset_add(&ranks, measure->weight.min_rank);
        }
    const struct process *peak = report_peak_process(report);
    if (peak)
        rankset_add(&ranks, peak->rank);
    return ranks;
}

struct ranked_stack {
    node_id end;
    enum {
        UNUSUAL,
        COMMON,
        OUTSIDE_MPI,
        ORDINARY,
        SIDE_THREAD
    } priority; // the first are kept first
    uint32_t count, first;
};
typedef ARRAY(struct ranked_stack) stack_list;

static int order_stacks(const void *left, const void *right) {
    const struct ranked_stack *a = left, *b = right;
    int order = ORDER(a->priority, b->priority);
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
        *ARRAY_ADD(stacks) =
            (struct ranked_stack){id,
                                  rankset_meets(lead, unusual)                    ? UNUSUAL
                                  : common                                        ? COMMON
                                  : !lead                                         ? SIDE_THREAD
                                  : call_site_innermost(&report->tree, id).in_mpi ? ORDINARY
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
static node_id add_truncated_stack(struct tree *tree, const struct tree *source, node_id end) {
    node_id id = tree_child(tree, ROOT, &(struct frame){.function = intern(FRAME_TRUNCATED)});
    const struct frame *call = call_site_innermost(source, end).call;
    struct frame frame = call ? frame_function(*call) : (struct frame){0};
    return call ? tree_child(tree, id, &frame) : id;
}

// Returns where each node went, and the caller frees that.
static node_id *copy_chosen(struct tree *tree, const struct tree *source, const bool *kept) {
    node_id *moved = NEW(node_id, source->nodes.count);
    struct pending_unions pending = {0};
    for (node_id id = 0; id < source->nodes.count; id++) {
        const struct node *node = tree_node(source, id);
        if (id != ROOT && kept[id])
            moved[id] = tree_child(tree, moved[node->parent], &node->frame);
        else if (id != ROOT && node_ends_stack(node))
            moved[id] = add_truncated_stack(tree, source, id);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            tree_add_ends(tree, &pending, moved[id], role, node->ends[role]);
    }
    tree_flush_ends(tree, &pending);
    return moved;
}

// A profile's tree is limited where it is sampled, and hardly grows with the number of hosts.
static void trim_stacks(struct report *report) {
    size_t limit = report_trim_limit(report, JOB_NODE_LIMIT, NODE_FLOOR);
    if (report->tree.nodes.count <= limit || report_was_sampled(report))
        return;
    AUTO_FREE bool *kept = choose_nodes(report, limit);
    if (!memchr(kept, false, report->tree.nodes.count))
        return;
    AUTO(tree_release) struct tree whole = report->tree;
    tree_init(&report->tree);
    AUTO_FREE node_id *moved = copy_chosen(&report->tree, &whole, kept);
    report_move_nodes(report, moved);
    report_note(report, "There were too many different stacks: those under " FRAME_TRUNCATED
                        " keep only their last call.");
}

void report_trim(struct report *report) {
    size_t notes = report->notes.count;
    trim_stacks(report);
    SECTIONS_EACH (section)
        if (section->trim)
            section->trim(report);
    if (report->notes.count > notes)
        report_tidy(report);
}
