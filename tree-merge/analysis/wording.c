#include "tree-merge/analysis/wording.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/model/intern.h"

struct short_string ranks_phrase(const rankset *ranks) {
    struct short_string list = rankset_phrase(ranks, 24);
    if (text_ends(list.text, "..."))
        return short_format("%u ranks (%s)", rankset_count(ranks), list.text);
    return short_format("%s %s", agree(ranks, "rank", "ranks"), list.text);
}

struct short_string ranks_subject(const rankset *ranks) {
    struct short_string short_string = ranks_phrase(ranks);
    short_string.text[0] = (char)toupper(short_string.text[0]);
    return short_string;
}

struct short_string ranks_introduced(const struct report *report, const rankset *ranks) {
    uint32_t rank = rankset_first(ranks);
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    if (rankset_count(ranks) == 1 && host && process)
        return short_format("Rank %u (%s, pid %d)", rank, host->name, process->pid);
    if (rankset_count(ranks) == report->size && report->size > 1)
        return short_format("All %u ranks", report->size);
    if (host && report->hosts.count > 1 && rankset_covers(host->ranks, ranks))
        return short_format("%s (on %s)", ranks_subject(ranks).text, host->name);
    return ranks_subject(ranks);
}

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
    struct equivalence_class *peers = ARRAY_ADD(*classes);
    peers->place = place;
    peers->in_mpi = where.in_mpi;
    if (where.call)
        peers->call = intern(frame_name(where.call).text);
    if (where.site)
        peers->site = intern(call_site_phrase((struct call_site){.site = where.site}).text);
    return peers;
}

class_list classes_find(const struct report *report, const rankset *except) {
    AUTO(view_release) struct view view;
    AUTO(hash_index_release) struct hash_index by_place = {0};
    class_list classes = {0};
    view_init(&view, &report->tree, (struct view_options){0});
    for (node_id id = 0; id < view.tree.nodes.count; id++) {
        AUTO_RANKSET rankset *ranks =
            rankset_difference(tree_node(&view.tree, id)->ends[ROLE_LEAD], except);
        if (ranks)
            rankset_join(&find_class(&classes, &by_place, call_site_of(&view.tree, id))->ranks,
                         ranks);
    }
    ARRAY_SORT(classes, order_classes);
    return classes;
}

void classes_release(class_list *classes) {
    ARRAY_EACH (peers, *classes)
        rankset_release(&peers->ranks);
    free(classes->items);
    *classes = (class_list){0};
}

// Only ranks that were seen to stay in an MPI call are said to wait.
static const char *verb_for(const struct report *report, const struct equivalence_class *peers) {
    AUTO_RANKSET rankset *still = rankset_share(report->flags[RANK_SPINNING]);
    rankset_join(&still, report->flags[RANK_BLOCKED]);
    if (peers->in_mpi && rankset_covers(still, peers->ranks))
        return agree(peers->ranks, "waits", "wait");
    return agree(peers->ranks, "was", "were");
}

void classes_describe(const struct report *report, class_list classes, bool other,
                      struct buffer *out) {
    enum { NAMED = 2 };
    uint32_t total = 0;
    ARRAY_EACH (peers, classes)
        total += rankset_count(peers->ranks);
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
        const struct equivalence_class *peers = &classes.items[i];
        buffer_format(out, "%s%u %s in %s", i ? "; " : "", rankset_count(peers->ranks),
                      verb_for(report, peers), peers->place);
        total -= rankset_count(peers->ranks);
    }
    if (total)
        buffer_format(out, "; %u were in %zu other places", total, classes.count - named);
    buffer_add(out, ".");
}
