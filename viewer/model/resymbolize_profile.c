#include "viewer/model/resymbolize_profile.h"

#include "tree-merge/analysis/node_samples.h"
#include "tree-merge/model/intern.h"

static int order_sources(const void *a, const void *b) {
    return text_order(((const struct renaming *)a)->from, ((const struct renaming *)b)->from);
}

// Returns false if the name was there already.
static bool claim(struct hash_index *names, const char *name) {
    uint64_t hash = hash_mix(0, (uintptr_t)name);
    size_t cursor = 0, unused;
    if (names->count && hash_index_next(names, hash, &cursor, &unused))
        return false;
    hash_index_add(names, hash, 0);
    return true;
}

static const char *renamed(renaming_list renamings, const char *name) {
    const struct renaming *found = bsearch(&(struct renaming){.from = name}, renamings.items,
                                           renamings.count, sizeof *found, order_sources);
    return found ? found->to : name;
}

void resymbolize_profile_rename(struct profile *profile, renaming_list renamings) {
    AUTO(hash_index_release) struct hash_index taken = {0};
    if (!renamings.count)
        return;
    ARRAY_SORT(renamings, order_sources);
    ARRAY_EACH (measure, profile->measures)
        claim(&taken, measure->name);
    ARRAY_EACH (renaming, renamings)
        if (renaming > renamings.items && renaming[-1].from == renaming->from)
            renaming->to = renaming[-1].to;
        else if (!claim(&taken, renaming->to))
            renaming->to = intern_format("%s (%s)", renaming->to, renaming->from);
    ARRAY_EACH (measure, profile->measures) {
        measure->name = renamed(renamings, measure->name);
        measure->place = renamed(renamings, measure->place);
    }
}

void resymbolize_profile_move(struct tree *tree, const struct self_samples *self_samples,
                              const node_id *moved) {
    AUTO(layout_release) struct layout layout;
    AUTO(node_samples_release) struct node_samples node_samples;
    layout_init(&layout, tree, NULL);
    node_samples_init(&node_samples, self_samples, tree, &layout, moved, NULL);
    for (node_id id = 0; node_samples.of && id < layout.count; id++) {
        struct weight *weight = &tree_node(tree, id)->weight;
        *weight = node_samples.of[id].weight;
        if (!node_samples.of[id].is_exact) {
            weight->max_rank = rankset_first(layout.of[id].ranks); // a report must name one
        } else if (weight->min_rank == RANK_LIMIT) {
            AUTO_RANKSET rankset *lacking =
                rankset_difference(self_samples->report->flags[RANK_PROFILED], layout.of[id].ranks);
            weight->min_rank = rankset_first(lacking);
        }
    }
}
