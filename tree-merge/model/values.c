#include "tree-merge/model/call_site.h"
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

enum {
    JOB_RANK_LIMIT = 64, // in a job of up to this size, all ranks are read
    PART_RANK_FLOOR = 16,
    KEPT_SUSPECTS = 8,
    KEPT_RANKS = 16,
};

static int order_ranks(const void *a, const void *b) {
    return ORDER(((const struct rank_values *)a)->rank, ((const struct rank_values *)b)->rank);
}

const struct rank_values *report_values(const struct report *report, uint32_t rank) {
    if (!report->values.count)
        return NULL;
    return bsearch(&(struct rank_values){.rank = rank}, report->values.items, report->values.count,
                   sizeof(struct rank_values), order_ranks);
}

rankset *report_ranks_with_values(const struct report *report) {
    rankset *ranks = NULL;
    ARRAY_EACH (values, report->values)
        rankset_add(&ranks, values->rank);
    return ranks;
}

// Ranks are taken from `candidates` until there are `limit`.
struct choice {
    rankset *candidates;
    size_t limit;
    rank_order order;
    rankset *chosen;
};

static void choice_release(struct choice *choice) {
    rankset_release(&choice->candidates);
    rankset_release(&choice->chosen);
    free(choice->order.items);
}

// Sees to it that `count` of these ranks are chosen.
static void choose(struct choice *choice, const rankset *ranks, size_t count) {
    if (choice->order.count >= choice->limit)
        return;
    AUTO_RANKSET rankset *eligible = rankset_intersection(ranks, choice->candidates);
    AUTO_RANKSET rankset *had = rankset_intersection(eligible, choice->chosen);
    rankset_remove(&eligible, had);
    size_t have = rankset_count(had);
    RANKSET_EACH (rank, eligible) {
        if (have++ >= count || choice->order.count >= choice->limit)
            break;
        *ARRAY_ADD(choice->order) = rank;
        rankset_add(&choice->chosen, rank);
    }
}

static int order_by_rarity(const void *left, const void *right) {
    const rankset *a = *(rankset *const *)left, *b = *(rankset *const *)right;
    int order = ORDER(rankset_count(a), rankset_count(b));
    return order ? order : ORDER(rankset_first(a), rankset_first(b));
}

// Takes over the list.
static void choose_one_of_each(struct choice *choice, rankset_list classes) {
    ARRAY_SORT(classes, order_by_rarity);
    ARRAY_EACH (class, classes) {
        choose(choice, *class, 1);
        rankset_release(class);
    }
    free(classes.items);
}

static rankset_list ranks_by_site(const struct tree *tree) {
    AUTO_FREE rankset **at_site = NEW(rankset *, tree->nodes.count);
    rankset_list classes = {0};
    for (node_id id = 0; id < tree->nodes.count; id++)
        if (tree_node(tree, id)->ends[ROLE_LEAD])
            rankset_join(&at_site[call_site_of(tree, id).user_node],
                         tree_node(tree, id)->ends[ROLE_LEAD]);
    for (node_id id = 0; id < tree->nodes.count; id++)
        if (at_site[id])
            *ARRAY_ADD(classes) = at_site[id];
    return classes;
}

// Ranks at one call site may still differ in what they wait for, or in the messages left over.
static rankset_list ranks_by_record(const struct report *report) {
    rankset_list classes = {0};
    ARRAY_EACH (record, report->records)
        if (record_is_wait(record) || record->kind == RECORD_UNMATCHED)
            *ARRAY_ADD(classes) = rankset_share(record->ranks);
    return classes;
}

static void choose_failing(struct choice *choice, const struct report *report) {
    ARRAY_EACH (failure, report->failures)
        choose(choice, failure->ranks, 1);
}

// A job that ends of a failure has no other suspects than the ranks that failed.
static void choose_for_part(struct choice *choice, const struct report *part) {
    static const enum rank_flag unusual[] = {RANK_STOPPED, RANK_TRACED, RANK_UNINTERRUPTIBLE,
                                             RANK_MOVING};
    choice->limit = report_trim_limit(part, JOB_RANK_LIMIT, PART_RANK_FLOOR);
    choose_failing(choice, part);
    if (trigger_is_failure(part->trigger)) {
        ARRAY_EACH (failure, part->failures)
            choose(choice, failure->ranks, part->size <= JOB_RANK_LIMIT ? KEPT_SUSPECTS : 1);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(unusual); i++)
        choose(choice, part->flags[unusual[i]], 1);
    choose_one_of_each(choice, ranks_by_site(&part->tree));
    choose_one_of_each(choice, ranks_by_record(part));
    if (part->size <= JOB_RANK_LIMIT)
        choose(choice, choice->candidates, JOB_RANK_LIMIT);
}

rank_order values_wanted_ranks(const struct report *part) {
    AUTO(choice_release) struct choice choice = {.candidates = tree_ranks(&part->tree)};
    choose_for_part(&choice, part);
    return (rank_order){TAKE(choice.order.items), choice.order.count};
}

static void keep_ranks(struct report *report, const rankset *ranks) {
    size_t kept = 0;
    ARRAY_EACH (values, report->values)
        if (rankset_has(ranks, values->rank))
            report->values.items[kept++] = *values;
        else
            free(values->variables.items);
    report->values.count = kept;
}

rankset *values_relevant_ranks(const struct report *report, const rankset *candidates) {
    AUTO(choice_release)
    struct choice choice = {.candidates = rankset_share(candidates), .limit = KEPT_RANKS};
    choose_failing(&choice, report);
    choose(&choice, report->suspects, KEPT_SUSPECTS);
    rankset_list sites = ranks_by_site(&report->tree);
    ARRAY_EACH (ranks, sites)
        rankset_remove(ranks, report->suspects);
    choose_one_of_each(&choice, sites);
    return TAKE(choice.chosen);
}

void values_keep_relevant(struct report *report) {
    AUTO_RANKSET rankset *present = report_ranks_with_values(report);
    AUTO_RANKSET rankset *relevant = present ? values_relevant_ranks(report, present) : NULL;
    keep_ranks(report, relevant);
}

// No note is added, since no report has the values of all ranks.
static void trim_values(struct report *report) {
    if (!report->values.count)
        return;
    AUTO(choice_release) struct choice choice = {.candidates = report_ranks_with_values(report)};
    choose_for_part(&choice, report);
    keep_ranks(report, choice.chosen);
}

// A rank is in two parts only if one part was delivered twice.
static void join_values(void *kept, void *dropped) {
    free(((struct rank_values *)dropped)->variables.items);
}

static void tidy_values(struct report *report) {
    SORT_AND_JOIN(report->values, order_ranks, join_values);
}

static void append_values(struct report *report, const struct report *other) {
    ARRAY_EACH (values, other->values) {
        struct rank_values *copy = ARRAY_ADD(report->values);
        copy->rank = values->rank;
        ARRAY_EACH (variable, values->variables)
            *ARRAY_ADD(copy->variables) = *variable;
    }
}

static void release_values(struct report *report) {
    keep_ranks(report, NULL);
    free(report->values.items);
}

static size_t count_values(const struct report *report) {
    return report->values.count;
}

// A frame that has been trimmed from the tree takes its variables with it.
static void move_values(struct report *report, size_t first, const node_id *moved) {
    for (size_t i = first; i < report->values.count; i++) {
        struct rank_values *values = &report->values.items[i];
        size_t kept = 0;
        ARRAY_EACH (variable, values->variables) {
            variable->node = moved[variable->node];
            if (tree_node(&report->tree, variable->node)->frame.line)
                values->variables.items[kept++] = *variable;
        }
        values->variables.count = kept;
    }
}

const struct section values_section = {
    .append = append_values,
    .tidy = tidy_values,
    .trim = trim_values,
    .release = release_values,
    .count = count_values,
    .move_nodes = move_values,
};
