// Finds ranks that disagree on which collective to call, or on its root.
#include <inttypes.h>

#include "tree-merge/analysis/finding.h"

// The ranks that made one call, with one root, as a collective of one number.
struct call_group {
    const struct comm_record *record;
    rankset *ranks;
};
typedef ARRAY(struct call_group) group_list;

static void groups_release(group_list *groups) {
    ARRAY_EACH (group, *groups)
        rankset_release(&group->ranks);
    free(groups->items);
}

static int order_groups(const void *left, const void *right) {
    const struct call_group *a = left, *b = right;
    int order = ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

// Groups the records of the collective at `*at`, smallest group first, and moves `*at` past them.
static group_list take_groups(const struct comm_record **at, const struct comm_record *end) {
    group_list groups = {0};
    for (uint64_t number = (*at)->number; *at != end && (*at)->number == number; ++*at) {
        struct call_group *own = NULL;
        ARRAY_EACH (group, groups)
            if (group->record->call == (*at)->call &&
                record_peer(group->record, 0) == record_peer(*at, 0))
                own = group;
        own = own ? own : ARRAY_ADD(groups);
        own->record = own->record ? own->record : *at;
        rankset_join(&own->ranks, (*at)->ranks);
    }
    ARRAY_SORT(groups, order_groups);
    return groups;
}

static struct short_string ordinal(uint64_t number) {
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    return short_format("%" PRIu64 "%s", number,
                        endings[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10]);
}

static void describe_finalize(const struct call_group *few, const struct call_group *many,
                              struct buffer *out) {
    uint64_t number = few->record->number;
    struct short_string before =
        short_format("%" PRIu64 " collective%s", number - 1, number == 2 ? "" : "s");
    if (record_is_finalize(few->record))
        buffer_format(out, "%s %s in MPI_Finalize after %s; the others wait in their %s, %s%s.",
                      ranks_subject(few->ranks).text, agree(few->ranks, "is", "are"), before.text,
                      ordinal(number).text, many->record->call,
                      record_site_phrase(many->record).text);
    else
        buffer_format(out,
                      "%s called a %s collective, %s%s; the others are in MPI_Finalize after %s.",
                      ranks_subject(few->ranks).text, ordinal(number).text, few->record->call,
                      record_site_phrase(few->record).text, before.text);
}

static void describe_mismatch(const struct report *report, group_list groups, struct buffer *out) {
    enum { NAMED = 3 };
    const struct call_group *few = groups.items, *many = &groups.items[groups.count - 1];
    if (groups.count == 2 &&
        (record_is_finalize(few->record) || record_is_finalize(many->record))) {
        describe_finalize(few, many, out);
        return;
    }
    buffer_format(out, "Collective %" PRIu64 " on %s does not match: ", few->record->number,
                  comm_phrase(report, few->record->comm).text);
    ARRAY_EACH (group, groups) {
        if (group >= few + NAMED - 1 && group != many)
            continue;
        buffer_format(out, "%s%s called %s", group == few ? "" : ", ",
                      ranks_phrase(group->ranks).text, group->record->call);
        if (few->record->call == many->record->call && group->record->form == PEER_RANK)
            buffer_format(out, " with root %d", group->record->peer);
        buffer_add(out, record_site_phrase(group->record).text);
    }
    buffer_add(out, ".");
}

// Members that are still at work side with the collective rather than with MPI_Finalize.
static bool blame_early_finish(const struct collective_node *collective, group_list groups,
                               struct finding *finding) {
    struct call_group *group =
        groups.items + (groups.count == 2 && record_is_finalize(groups.items[1].record));
    if (groups.count != 2 || !record_is_finalize(group->record) ||
        2 * rankset_count(group->ranks) >= collective->size)
        return false;
    struct call_group early = *group;
    *group = groups.items[0];
    groups.items[0] = early;
    finding->suspects = rankset_share(early.ranks);
    ARRAY_EACH (each, groups)
        rankset_join(&finding->evidence_ranks, each->ranks);
    return true;
}

// The minority is to blame; without one, all are. Members that have not got there may yet tip it.
static void blame(const struct collective_node *collective, group_list groups,
                  struct finding *finding) {
    uint32_t most = rankset_count(groups.items[groups.count - 1].ranks);
    uint32_t second = rankset_count(groups.items[groups.count - 2].ranks);
    ARRAY_EACH (group, groups) {
        rankset_join(&finding->evidence_ranks, group->ranks);
        if (most == second || rankset_count(group->ranks) < most)
            rankset_join(&finding->suspects, group->ranks);
    }
    uint32_t absent =
        collective->size - MIN(collective->size, rankset_count(finding->evidence_ranks));
    if (absent && second + absent >= most)
        finding->doubt =
            "the mismatch is certain, but too few ranks got there to tell who is wrong";
}

// The earliest mismatch that is still on record counts, since a small broadcast lets its root run
// on into the next collective.
static bool check_collective(const struct wait_graph *graph,
                             const struct collective_node *collective, struct finding *finding) {
    const struct comm_record *end,
        *at = records_of_comm(&graph->report->records, RECORD_COLLECTIVE, collective->comm, &end);
    while (at != end && at->number <= collective->number) {
        AUTO(groups_release) group_list groups = take_groups(&at, end);
        if (groups.count < 2)
            continue;
        if (!blame_early_finish(collective, groups, finding))
            blame(collective, groups, finding);
        describe_mismatch(graph->report, groups, &finding->text);
        return true;
    }
    return false;
}

// A rank that skips a collective of a small communicator may go on to disturb the world's.
bool find_collective_mismatch(const struct wait_graph *graph, struct finding *finding) {
    for (int world = 0; world < 2; world++)
        ARRAY_EACH (collective, graph->collectives)
            if (collective->number && (collective->comm == RECORD_WORLD) == world &&
                check_collective(graph, collective, finding))
                return true;
    return false;
}
