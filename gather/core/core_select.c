#include "gather/core/core_select.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/model/tree_view.h"

static int order_by_rarity(const void *left, const void *right) {
    const rankset *a = *(const rankset *const *)left, *b = *(const rankset *const *)right;
    int order = ORDER(rankset_count(a), rankset_count(b));
    return order ? order : ORDER(rankset_first(a), rankset_first(b));
}

// Adds one of `group`, unless it has one already.
static void represent(rankset **chosen, const rankset *group, const rankset *preferred,
                      unsigned most) {
    if (!group || rankset_count(*chosen) >= most || rankset_meets(*chosen, group))
        return;
    AUTO_RANKSET rankset *best = rankset_intersection(group, preferred);
    rankset_add(chosen, rankset_first(best ? best : group));
}

rankset *core_select(const struct report *report, unsigned most) {
    rankset *chosen = NULL;
    AUTO_RANKSET rankset *with_stack = tree_ranks(&report->tree);
    ARRAY_EACH (failure, report->failures) {
        AUTO_RANKSET rankset *failing = rankset_intersection(failure->ranks, with_stack);
        represent(&chosen, failing, NULL, most);
    }

    AUTO(tree_view_release) struct tree_view view;
    tree_view_init(&view, &report->tree, (struct view_options){.threads = THREADS_LEAD});
    ARRAY(const rankset *) stacks = {0};
    ARRAY_EACH (node, view.tree.nodes)
        if (node->ends[ROLE_LEAD])
            *ARRAY_ADD(stacks) = node->ends[ROLE_LEAD];
    ARRAY_SORT(stacks, order_by_rarity);
    ARRAY_EACH (stack, stacks)
        represent(&chosen, *stack, report->suspects, most);
    free(stacks.items);
    return chosen;
}

struct short_string core_file_name(const char *job_id, uint32_t rank) {
    struct short_string name = short_format("core.atp.%.200s.%u", job_id ? job_id : "job", rank);
    for (char *at = name.text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-+", *at))
            *at = '_';
    return name;
}
