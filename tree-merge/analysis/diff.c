#include "tree-merge/analysis/diff.h"

#include <string.h>

#include "common/duration.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

// Where a rank is, in a tree that holds the stacks of both reports.
struct position {
    node_id end;   // ROOT if it has no stack
    uint32_t hash; // of all its ends: in a .dot file of several samples it has more than one
};

struct pairing {
    struct position from, to;
    rankset *ranks;
};
typedef ARRAY(struct pairing) pairing_list;

// Adds the report's stacks to `both`, and returns the position of each rank.
static struct position *locate_ranks(struct tree *both, const struct report *report,
                                     struct view_options options, uint32_t size) {
    AUTO(tree_view_release) struct tree_view view;
    tree_view_init(&view, &report->tree, options);
    AUTO_FREE node_id *common = tree_merge(both, &view.tree);
    struct position *positions = NEW(struct position, size);
    for (node_id id = 1; id < view.tree.nodes.count; id++) {
        size_t count;
        const struct run *runs = rankset_runs(tree_node(&view.tree, id)->ends[ROLE_LEAD], &count);
        for (size_t i = 0; i < count; i++)
            for (uint32_t rank = runs[i].first; rank <= runs[i].last; rank += runs[i].stride) {
                positions[rank].end = MAX(positions[rank].end, common[id]);
                positions[rank].hash += hash_mix(0, common[id]);
            }
    }
    return positions;
}

static bool is_same(struct position a, struct position b) {
    return a.end == b.end && a.hash == b.hash;
}

static struct pairing *find_pairing(pairing_list *pairings, struct hash_index *index,
                                    struct position from, struct position to) {
    uint64_t hash = hash_mix(hash_mix(0, from.hash), to.hash);
    for (size_t cursor = 0, at; pairings->count && hash_index_next(index, hash, &cursor, &at);)
        if (is_same(pairings->items[at].from, from) && is_same(pairings->items[at].to, to))
            return &pairings->items[at];
    hash_index_add(index, hash, pairings->count);
    *ARRAY_ADD(*pairings) = (struct pairing){from, to, NULL};
    return &pairings->items[pairings->count - 1];
}

// The frame on the way to `id` at which it parts from the way to `other`.
static const struct frame *parting_frame(const struct tree *tree, node_id id, node_id other) {
    node_id last = id;
    while (id != other)
        if (tree_node(tree, id)->depth >= tree_node(tree, other)->depth)
            id = tree_node(tree, last = id)->parent;
        else
            other = tree_node(tree, other)->parent;
    return &tree_node(tree, last)->frame;
}

// Two stacks may end alike, and then it takes a caller to tell them apart.
static const char *place_of(const struct tree *tree, node_id id, node_id other) {
    if (id == ROOT)
        return NULL;
    struct short_string place = call_site_phrase(call_site_of(tree, id));
    if (other == ROOT || other == id ||
        strcmp(place.text, call_site_phrase(call_site_of(tree, other)).text) != 0)
        return intern(place.text);
    struct call_site caller = {.user_frame = parting_frame(tree, id, other)};
    return intern_format("%s (by way of %s)", place.text, call_site_phrase(caller).text);
}

static rankset **class_of(struct diff *diff, struct position from, struct position to) {
    return from.end == ROOT    ? &diff->arrived
           : to.end == ROOT    ? &diff->vanished
           : is_same(from, to) ? &diff->stayed
                               : &diff->moved;
}

static int order_moves(const void *left, const void *right) {
    const struct move *a = left, *b = right;
    int order = ORDER(b->stayed, a->stayed);
    order = order ? order : ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

static const char *tell_jobs_apart(const struct report *before, const struct report *after) {
    if (!before->job_id || !after->job_id || before->job_id == after->job_id)
        return NULL;
    return intern_format("These are different jobs: %s, of size %u, and %s, of size %u.",
                         before->job_id, before->size, after->job_id, after->size);
}

void diff_init(struct diff *diff, const struct report *before, const struct report *after,
               struct view_options options) {
    *diff = (struct diff){.elapsed = before->time && after->time ? after->time - before->time : 0};
    diff->jobs = tell_jobs_apart(before, after);
    uint32_t size = MAX(before->size, after->size);
    AUTO(tree_release) struct tree both;
    tree_init(&both);
    options.threads = THREADS_LEAD;
    AUTO_FREE struct position *from = locate_ranks(&both, before, options, size);
    AUTO_FREE struct position *to = locate_ranks(&both, after, options, size);
    AUTO(hash_index_release) struct hash_index index = {0};
    pairing_list pairings = {0};
    for (uint32_t rank = 0; rank < size; rank++)
        if (from[rank].end != ROOT || to[rank].end != ROOT) {
            rankset_add(&find_pairing(&pairings, &index, from[rank], to[rank])->ranks, rank);
            rankset_add(class_of(diff, from[rank], to[rank]), rank);
        }
    ARRAY_EACH (pair, pairings)
        *ARRAY_ADD(diff->moves) = (struct move){
            pair->ranks, place_of(&both, pair->from.end, pair->to.end),
            place_of(&both, pair->to.end, pair->from.end), is_same(pair->from, pair->to)};
    free(pairings.items);
    ARRAY_SORT(diff->moves, order_moves);
}

void diff_release(struct diff *diff) {
    ARRAY_EACH (move, diff->moves)
        rankset_release(&move->ranks);
    free(diff->moves.items);
    rankset_release(&diff->stayed);
    rankset_release(&diff->moved);
    rankset_release(&diff->vanished);
    rankset_release(&diff->arrived);
    *diff = (struct diff){0};
}

// Nothing has moved from one job to another.
static void describe_two_jobs(const struct diff *diff, struct buffer *out) {
    buffer_add(out, diff->jobs);
    if (diff->stayed)
        buffer_format(out, " %s %s in the same place in both.", ranks_subject(diff->stayed).text,
                      agree(diff->stayed, "is", "are"));
    if (diff->moved)
        buffer_format(out, " %s %s in different places.", ranks_subject(diff->moved).text,
                      agree(diff->moved, "is", "are"));
}

void diff_describe(const struct diff *diff, struct buffer *out) {
    if (diff->jobs) {
        describe_two_jobs(diff, out);
        return;
    }
    if (diff->elapsed > 0)
        buffer_format(out, "In %s, ", duration_format(diff->elapsed).text);
    else
        buffer_add(out, "Between the two, ");
    if (!diff->moved)
        buffer_add(out, diff->stayed ? "no rank moved." : "no rank can be compared.");
    else if (!diff->stayed)
        buffer_format(out, "%s moved.", ranks_phrase(diff->moved).text);
    else
        buffer_format(out, "%s moved and %s did not.", ranks_phrase(diff->moved).text,
                      ranks_phrase(diff->stayed).text);
    if (diff->vanished)
        buffer_format(out, " %s no longer %s a stack.", ranks_subject(diff->vanished).text,
                      agree(diff->vanished, "has", "have"));
    if (diff->arrived)
        buffer_format(out, " %s had no stack before.", ranks_subject(diff->arrived).text);
}

struct short_string move_phrase(const struct move *move) {
    if (move->stayed)
        return short_format("still in %s", move->to);
    return short_format("%s -> %s", move->from ? move->from : "no stack",
                        move->to ? move->to : "no stack");
}

static struct short_string move_label(const struct move *move) {
    struct short_string list = rankset_phrase(move->ranks, 24);
    if (text_ends(list.text, "..."))
        return short_format("%u:[%s]", rankset_count(move->ranks), list.text);
    return short_format("[%s]", list.text);
}

void diff_write(const struct diff *diff, struct buffer *out) {
    diff_describe(diff, out);
    buffer_add(out, "\n\n");
    size_t width = 0;
    ARRAY_EACH (move, diff->moves)
        width = MAX(width, strlen(move_label(move).text));
    ARRAY_EACH (move, diff->moves)
        buffer_format(out, "%-*s  %s\n", (int)width, move_label(move).text, move_phrase(move).text);
}
