#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/finding.h"

// Ranks that wait for the suspects in the same way.
struct party {
    const struct comm_record *record;
    rankset *ranks;
};
enum { PARTY_LIMIT = 2 };

static bool wait_alike(const struct comm_record *a, const struct comm_record *b) {
    return a->kind == b->kind &&
           (a->kind != RECORD_JOIN || (a->comm == b->comm && a->number == b->number));
}

static void word_party(const struct report *report, const struct party *party,
                       const rankset *suspects, bool first, struct buffer *out) {
    const struct comm_record *record = party->record;
    const rankset *ranks = party->ranks;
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

static void join_party(struct party *parties, const struct comm_record *record, uint32_t rank) {
    struct party *party = parties;
    while (party < parties + PARTY_LIMIT && party->record && !wait_alike(party->record, record))
        party++;
    if (party == parties + PARTY_LIMIT)
        return;
    party->record = party->record ? party->record : record;
    rankset_add(&party->ranks, rank);
}

void finding_add_waiters(const struct wait_graph *graph, struct finding *finding) {
    AUTO_FREE bool *marked = mark_targets(graph, finding->suspects);
    AUTO_RANKSET rankset *rest = rankset_difference(graph->waiting, finding->suspects);
    struct party parties[PARTY_LIMIT] = {0};
    RANKSET_EACH (rank, rest) {
        const struct comm_record *record = NULL;
        EDGES_EACH (edge, graph, rank)
            if (marked[edge->to] && (!record || record->form == PEER_ANY))
                record = edge_record(graph, edge);
        if (record)
            join_party(parties, record, rank);
    }
    if (!parties[0].record)
        return;
    for (struct party *party = parties; party < parties + PARTY_LIMIT && party->record; party++) {
        word_party(graph->report, party, finding->suspects, party == parties, &finding->text);
        rankset_remove(&rest, party->ranks);
        rankset_join(&finding->witnesses, party->ranks);
        rankset_release(&party->ranks);
    }
    if (rankset_count(rest) == 1)
        buffer_format(&finding->text, ", and rank %u waits behind", rankset_first(rest));
    else if (rest)
        buffer_format(&finding->text, ", and the other %u wait behind", rankset_count(rest));
    buffer_add(&finding->text, !rest                                   ? "."
                               : rankset_count(finding->witnesses) > 1 ? " them."
                                                                       : " it.");
}

// Those that an edge leads to and that have none. `by_name`: not just as any rank of a
// communicator.
static rankset *find_ends(const struct wait_graph *graph, bool by_name) {
    AUTO_FREE bool *awaited = NEW(bool, graph->nodes);
    rankset *ends = NULL;
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (node < graph->ranks || !by_name || graph->collectives.items[node - graph->ranks].number)
            EDGES_EACH (edge, graph, node)
                awaited[edge->to] = true;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        if (awaited[rank] && graph->first[rank] == graph->first[rank + 1])
            rankset_add(&ends, rank);
    return ends;
}

bool find_roots(const struct wait_graph *graph, struct finding *finding) {
    const struct report *report = graph->report;
    AUTO_RANKSET rankset *ends = find_ends(graph, false);
    AUTO_RANKSET rankset *named = find_ends(graph, true);
    AUTO_RANKSET rankset *outside = rankset_difference(ends, graph->waiting);
    if (!ends)
        return false;
    finding->suspects = rankset_share(outside ? outside : ends);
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
    if (!rankset_covers(graph->unsure, finding->witnesses))
        rankset_remove(&finding->witnesses, graph->unsure);
    rankset_join(&finding->witnesses, suspects);
    if (!outside)
        finding->doubt = "MPI may only be slow, or the network down";
    else if (!rankset_covers(report->flags[RANK_BLOCKED], suspects))
        finding->doubt = "a rank that computes may only be slow";
    else if (rankset_count(suspects) > 1 && !rankset_covers(named, suspects))
        finding->doubt = "a message from any one of them would do";
    return true;
}
