// Finds the ranks that hold up the others without waiting for any, and says who waits for them.
#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/finding.h"

// Ranks that wait for the suspects in the same way.
struct waiter_group {
    const struct comm_record *record;
    rankset *ranks;
};
enum { GROUP_LIMIT = 2 };

static bool wait_alike(const struct comm_record *a, const struct comm_record *b) {
    return a->kind == b->kind &&
           (a->kind != RECORD_JOIN || (a->comm == b->comm && a->number == b->number));
}

static void describe_group(const struct report *report, const struct waiter_group *group,
                           const rankset *suspects, bool first, struct buffer *out) {
    const struct comm_record *record = group->record;
    const rankset *ranks = group->ranks;
    if (rankset_count(ranks) == 2)
        buffer_format(out, "%s %u and %u", first ? " Ranks" : ", ranks", rankset_first(ranks),
                      rankset_last(ranks));
    else
        buffer_format(out, "%s %s", first ? "" : ",",
                      (first ? ranks_subject : ranks_phrase)(ranks).text);
    buffer_format(out, " %s for ", agree(ranks, "waits", "wait"));
    if (record->kind == RECORD_RECEIVE)
        buffer_format(out, "%s messages",
                      record->form == PEER_ANY ? "any rank's" : agree(suspects, "its", "their"));
    else if (record->kind == RECORD_SEND)
        buffer_format(out, "%s to receive", agree(suspects, "it", "them"));
    else
        buffer_format(out, "%s in %s%s", agree(suspects, "it", "them"), record->call,
                      record_site_phrase(record).text);
    if (record->kind <= RECORD_RECEIVE && record->tag != RECORD_ANY_TAG)
        buffer_format(out, " (tag %d)", record->tag);
    if (record->kind == RECORD_JOIN && record->comm > RECORD_START)
        buffer_format(out, " on %s", comm_phrase(report, record->comm).text);
}

static bool *mark_targets(const struct wait_graph *graph, const rankset *suspects) {
    bool *marked = NEW(bool, graph->nodes);
    RANKSET_EACH (rank, suspects)
        marked[rank] = true;
    for (uint32_t node = graph->ranks; node < graph->nodes; node++)
        EDGES_EACH (edge, graph, node)
            marked[node] |= marked[edge->to];
    return marked;
}

static void add_to_group(struct waiter_group *groups, const struct comm_record *record,
                         uint32_t rank) {
    struct waiter_group *group = groups;
    while (group < groups + GROUP_LIMIT && group->record && !wait_alike(group->record, record))
        group++;
    if (group == groups + GROUP_LIMIT)
        return;
    group->record = group->record ? group->record : record;
    rankset_add(&group->ranks, rank);
}

void finding_add_waiters(const struct wait_graph *graph, struct finding *finding) {
    AUTO_FREE bool *marked = mark_targets(graph, finding->suspects);
    AUTO_RANKSET rankset *rest = rankset_difference(graph->waiting, finding->suspects);
    struct waiter_group groups[GROUP_LIMIT] = {0};
    RANKSET_EACH (rank, rest) {
        const struct comm_record *record = NULL;
        EDGES_EACH (edge, graph, rank)
            if (marked[edge->to] && (!record || record->form == PEER_ANY))
                record = edge_record(graph, edge);
        if (record)
            add_to_group(groups, record, rank);
    }
    if (!groups[0].record)
        return;
    for (struct waiter_group *group = groups; group < groups + GROUP_LIMIT && group->record;
         group++) {
        describe_group(graph->report, group, finding->suspects, group == groups, &finding->text);
        rankset_remove(&rest, group->ranks);
        rankset_join(&finding->evidence_ranks, group->ranks);
        rankset_release(&group->ranks);
    }
    if (rankset_count(rest) == 1)
        buffer_format(&finding->text, ", and rank %u waits behind", rankset_first(rest));
    else if (rest)
        buffer_format(&finding->text, ", and the other %u wait behind", rankset_count(rest));
    buffer_add(&finding->text, !rest                                        ? "."
                               : rankset_count(finding->evidence_ranks) > 1 ? " them."
                                                                            : " it.");
}

// The ranks that are waited for, and wait for no one. With `by_name`, a wait for any rank of a
// communicator does not count.
static rankset *find_sinks(const struct wait_graph *graph, bool by_name) {
    AUTO_FREE bool *awaited = NEW(bool, graph->nodes);
    rankset *sinks = NULL;
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (node < graph->ranks || !by_name || graph->collectives.items[node - graph->ranks].number)
            EDGES_EACH (edge, graph, node)
                awaited[edge->to] = true;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        if (awaited[rank] && graph->first[rank] == graph->first[rank + 1])
            rankset_add(&sinks, rank);
    return sinks;
}

bool find_blockers(const struct wait_graph *graph, struct finding *finding) {
    const struct report *report = graph->report;
    AUTO_RANKSET rankset *sinks = find_sinks(graph, false);
    AUTO_RANKSET rankset *named = find_sinks(graph, true);
    AUTO_RANKSET rankset *outside = rankset_difference(sinks, graph->waiting);
    if (!sinks)
        return false;
    finding->suspects = rankset_share(outside ? outside : sinks);
    const rankset *suspects = finding->suspects;
    if (outside)
        buffer_format(&finding->text, "%s %s not in MPI: %s %s.", ranks_subject(suspects).text,
                      agree(suspects, "is", "are"), agree(suspects, "it", "they"),
                      activity_phrase(report, suspects).text);
    else
        buffer_format(&finding->text, "%s %s, though no rank is known to hold %s up.",
                      ranks_subject(suspects).text, activity_phrase(report, suspects).text,
                      agree(suspects, "it", "them"));
    finding_add_waiters(graph, finding);
    // One rank that surely waits for them is proof enough.
    if (!rankset_covers(graph->unsure, finding->evidence_ranks))
        rankset_remove(&finding->evidence_ranks, graph->unsure);
    rankset_join(&finding->evidence_ranks, suspects);
    if (!outside)
        finding->doubt = "MPI may only be slow, or the network down";
    else if (!rankset_covers(report->flags[RANK_BLOCKED], suspects))
        finding->doubt = "a rank that computes may only be slow";
    else if (rankset_count(suspects) > 1 && !rankset_covers(named, suspects))
        finding->doubt = "a message from any one of them would do";
    return true;
}
