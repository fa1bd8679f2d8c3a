#include "tree-merge/analysis/wording.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/model/intern.h"

struct phrase ranks_phrase(const rankset *ranks) {
    struct phrase list = rankset_phrase(ranks, 24);
    if (text_ends(list.text, "..."))
        return phrase_format("%u ranks (%s)", rankset_count(ranks), list.text);
    return phrase_format("%s %s", agree(ranks, "rank", "ranks"), list.text);
}

struct phrase ranks_subject(const rankset *ranks) {
    struct phrase phrase = ranks_phrase(ranks);
    phrase.text[0] = (char)toupper(phrase.text[0]);
    return phrase;
}

struct phrase ranks_introduced(const struct report *report, const rankset *ranks) {
    uint32_t rank = rankset_first(ranks);
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    if (rankset_count(ranks) == 1 && host && process)
        return phrase_format("Rank %u (%s, pid %d)", rank, host->name, process->pid);
    if (rankset_count(ranks) == report->size && report->size > 1)
        return phrase_format("All %u ranks", report->size);
    if (host && report->hosts.count > 1 && rankset_covers(host->ranks, ranks))
        return phrase_format("%s (on %s)", ranks_subject(ranks).text, host->name);
    return ranks_subject(ranks);
}

static int order_crowds(const void *left, const void *right) {
    const struct crowd *a = left, *b = right;
    int order = ORDER(rankset_count(b->ranks), rankset_count(a->ranks));
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : text_order(a->place, b->place);
}

static struct crowd *find_crowd(crowd_list *crowds, struct lookup *by_place,
                                struct whereabouts where) {
    const char *place = intern(whereabouts_phrase(where).text);
    uint64_t hash = hash_mix(0, (uintptr_t)place);
    for (size_t cursor = 0, at; crowds->count && lookup_next(by_place, hash, &cursor, &at);)
        if (crowds->items[at].place == place)
            return &crowds->items[at];
    lookup_add(by_place, hash, crowds->count);
    struct crowd *crowd = ARRAY_ADD(*crowds);
    crowd->place = place;
    crowd->in_mpi = where.in_mpi;
    if (where.call)
        crowd->call = intern(frame_name(where.call).text);
    if (where.site)
        crowd->site = intern(whereabouts_phrase((struct whereabouts){.site = where.site}).text);
    return crowd;
}

crowd_list crowds_find(const struct report *report, const rankset *except) {
    AUTO(view_release) struct view view;
    AUTO(lookup_release) struct lookup by_place = {0};
    crowd_list crowds = {0};
    view_init(&view, &report->tree, (struct view_options){0});
    for (node_id id = 0; id < view.tree.nodes.count; id++) {
        AUTO_RANKSET rankset *ranks =
            rankset_difference(tree_node(&view.tree, id)->ends[ROLE_LEAD], except);
        if (ranks)
            rankset_join(&find_crowd(&crowds, &by_place, whereabouts_of(&view.tree, id))->ranks,
                         ranks);
    }
    ARRAY_SORT(crowds, order_crowds);
    return crowds;
}

void crowds_release(crowd_list *crowds) {
    ARRAY_EACH (crowd, *crowds)
        rankset_release(&crowd->ranks);
    free(crowds->items);
    *crowds = (crowd_list){0};
}

// Only ranks that were seen to stay in an MPI call are said to wait.
static const char *verb_for(const struct report *report, const struct crowd *crowd) {
    AUTO_RANKSET rankset *still = rankset_share(report->traits[TRAIT_SPINNING]);
    rankset_join(&still, report->traits[TRAIT_BLOCKED]);
    if (crowd->in_mpi && rankset_covers(still, crowd->ranks))
        return agree(crowd->ranks, "waits", "wait");
    return agree(crowd->ranks, "was", "were");
}

void crowds_describe(const struct report *report, crowd_list crowds, bool other,
                     struct buffer *out) {
    enum { NAMED = 2 };
    uint32_t total = 0;
    ARRAY_EACH (crowd, crowds)
        total += rankset_count(crowd->ranks);
    if (!total)
        return;
    if (crowds.count == 1) {
        if (total == 1)
            buffer_add(out, ranks_subject(crowds.items[0].ranks).text);
        else
            buffer_format(out, "%s%u ranks",
                          other                   ? "The other "
                          : total == report->size ? "All "
                                                  : "",
                          total);
        buffer_format(out, " %s in %s.", verb_for(report, crowds.items), crowds.items[0].place);
        return;
    }
    buffer_format(out, "Of the %s%u ranks, ", other ? "other " : "", total);
    size_t named = crowds.count == NAMED + 1 ? crowds.count : MIN(crowds.count, NAMED);
    for (size_t i = 0; i < named; i++) {
        const struct crowd *crowd = &crowds.items[i];
        buffer_format(out, "%s%u %s in %s", i ? "; " : "", rankset_count(crowd->ranks),
                      verb_for(report, crowd), crowd->place);
        total -= rankset_count(crowd->ranks);
    }
    if (total)
        buffer_format(out, "; %u were in %zu other places", total, crowds.count - named);
    buffer_add(out, ".");
}
