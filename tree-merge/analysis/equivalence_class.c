#include "tree-merge/analysis/equivalence_class.h"

#include "tree-merge/analysis/stacks/waiting_calls.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/tree_view.h"

static int order_classes(const void *left, const void *right) {
    const struct equivalence_class *a = left, *b = right;
    int order = ORDER(rankset_count(b->ranks), rankset_count(a->ranks));
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : text_order(a->place, b->place);
}

static struct equivalence_class *find_class(class_list *classes, struct hash_index *by_place,
                                            struct call_site where) {
    const char *place = intern(call_site_phrase(where).text);
    uint64_t hash = hash_mix(0, (uintptr_t)place);
    for (size_t cursor = 0, at; classes->count && hash_index_next(by_place, hash, &cursor, &at);)
        if (classes->items[at].place == place)
            return &classes->items[at];
    hash_index_add(by_place, hash, classes->count);
    struct equivalence_class *class = ARRAY_ADD(*classes);
    class->place = place;
    class->in_mpi = where.in_mpi;
    if (where.call)
        class->call = intern(frame_name(where.call).text);
    if (where.user_frame && !where.script_frame)
        class->user_code =
            intern(call_site_phrase((struct call_site){.user_frame = where.user_frame}).text);
    if (where.user_frame && where.user_frame->line && !where.uncaught) {
        class->site = intern(frame_place(where.user_frame).text);
        class->function = intern(frame_name(where.user_frame).text);
    }
    class->callee =
        where.library_entry ? intern(frame_name(where.library_entry).text) : where.callee;
    return class;
}

class_list equivalence_classes_find(const struct report *report, const rankset *except) {
    AUTO(tree_view_release) struct tree_view view;
    AUTO(hash_index_release) struct hash_index by_place = {0};
    class_list classes = {0};
    tree_view_init(&view, &report->tree, (struct view_options){0});
    for (node_id id = 0; id < view.tree.nodes.count; id++) {
        AUTO_RANKSET rankset *ranks =
            rankset_difference(tree_node(&view.tree, id)->ends[ROLE_LEAD], except);
        if (!ranks)
            continue;
        struct equivalence_class *class =
            find_class(&classes, &by_place, call_site_of(&view.tree, id));
        rankset_join(&class->ranks, ranks);
        class->awaits_gpu |= !class->in_mpi && stack_awaits_gpu(&view.tree, id);
    }
    ARRAY_SORT(classes, order_classes);
    return classes;
}

void equivalence_classes_release(class_list *classes) {
    ARRAY_EACH (class, *classes)
        rankset_release(&class->ranks);
    free(classes->items);
    *classes = (class_list){0};
}

// Only ranks that were seen to stay in an MPI call are said to wait.
static const char *verb_for(const struct report *report, const struct equivalence_class *class) {
    AUTO_RANKSET rankset *still = rankset_share(report->flags[RANK_SPINNING]);
    rankset_join(&still, report->flags[RANK_BLOCKED]);
    if (class->in_mpi && rankset_covers(still, class->ranks))
        return agree(class->ranks, "waits", "wait");
    return agree(class->ranks, "was", "were");
}

void equivalence_classes_describe(const struct report *report, class_list classes, bool other,
                                  struct buffer *out) {
    enum { NAMED = 2 };
    uint32_t total = 0;
    ARRAY_EACH (class, classes)
        total += rankset_count(class->ranks);
    if (!total)
        return;
    if (classes.count == 1) {
        if (total == 1)
            buffer_add(out, ranks_subject(classes.items[0].ranks).text);
        else
            buffer_format(out, "%s%u ranks",
                          other                   ? "The other "
                          : total == report->size ? "All "
                                                  : "",
                          total);
        buffer_format(out, " %s in %s.", verb_for(report, classes.items), classes.items[0].place);
        return;
    }
    buffer_format(out, "Of the %s%u ranks, ", other ? "other " : "", total);
    size_t named = classes.count == NAMED + 1 ? classes.count : MIN(classes.count, NAMED);
    for (size_t i = 0; i < named; i++) {
        const struct equivalence_class *class = &classes.items[i];
        buffer_format(out, "%s%u %s in %s", i ? "; " : "", rankset_count(class->ranks),
                      verb_for(report, class), class->place);
        total -= rankset_count(class->ranks);
    }
    if (total)
        buffer_format(out, "; %u were in %zu other places", total, classes.count - named);
    buffer_add(out, ".");
}

struct short_string activity_phrase(const struct report *report, const rankset *ranks) {
    AUTO_RANKSET rankset *others = rankset_range(0, report->size);
    rankset_remove(&others, ranks);
    AUTO(equivalence_classes_release) class_list classes = equivalence_classes_find(report, others);
    if (!classes.count)
        return short_format("%s", rankset_covers(report->flags[RANK_FINISHED], ranks)
                                      ? agree(ranks, "has finished", "have finished")
                                      : "gave no stack");
    const struct equivalence_class *class = classes.items;
    bool sleeps =
        class->call && text_among(class->call, "sleep usleep nanosleep clock_nanosleep pause");
    const char *verb = sleeps ? agree(ranks, "sleeps", "sleep")
                       : rankset_covers(report->flags[RANK_BLOCKED], class->ranks)
                           ? agree(ranks, "is blocked", "are blocked")
                       : class->call ? agree(ranks, "is", "are")
                                     : agree(ranks, "computes", "compute");
    struct short_string elsewhere =
        classes.count > 1 ? short_format(" and in %zu other place%s", classes.count - 1,
                                         classes.count > 2 ? "s" : "")
                          : (struct short_string){""};
    if (class->awaits_gpu)
        return short_format("%s for the GPU in %s%s", agree(ranks, "waits", "wait"), class->place,
                            elsewhere.text);
    if (class->call && class->user_code && !sleeps)
        return short_format("%s in %s, in %s%s", verb, class->call, class->user_code,
                            elsewhere.text);
    return short_format("%s in %s%s", verb, class->user_code ? class->user_code : class->place,
                        elsewhere.text);
}
