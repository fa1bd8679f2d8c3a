#include <inttypes.h>

#include "tree-merge/analysis/finding.h"

// The ranks that made one call, with one root, as a collective of one number.
struct camp {
    const struct comm_record *record;
    rankset *ranks;
};
typedef ARRAY(struct camp) camp_list;

static void camps_release(camp_list *camps) {
    ARRAY_EACH (camp, *camps)
        rankset_release(&camp->ranks);
    free(camps->items);
}

static int order_camps(const void *left, const void *right) {
    const struct camp *a = left, *b = right;
    int order = ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

// The records from `*at` that have its number, smallest camp first.
static camp_list take_camps(const struct comm_record **at, const struct comm_record *end) {
    camp_list camps = {0};
    for (uint64_t number = (*at)->number; *at != end && (*at)->number == number; ++*at) {
        struct camp *own = NULL;
        ARRAY_EACH (camp, camps)
            if (camp->record->call == (*at)->call &&
                record_peer(camp->record, 0) == record_peer(*at, 0))
                own = camp;
        own = own ? own : ARRAY_ADD(camps);
        own->record = own->record ? own->record : *at;
        rankset_join(&own->ranks, (*at)->ranks);
    }
    ARRAY_SORT(camps, order_camps);
    return camps;
}

static struct short_string ordinal(uint64_t number) {
    static const char *const endings[] = {"th", "st", "nd", "rd"};
    return short_format("%" PRIu64 "%s", number,
                        endings[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10]);
}

static void word_finalize(const struct camp *few, const struct camp *many, struct buffer *out) {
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

static void word_mismatch(const struct report *report, camp_list camps, struct buffer *out) {
    enum { NAMED = 3 };
    const struct camp *few = camps.items, *many = &camps.items[camps.count - 1];
    if (camps.count == 2 && (record_is_finalize(few->record) || record_is_finalize(many->record))) {
        word_finalize(few, many, out);
        return;
    }
    buffer_format(out, "Collective %" PRIu64 " on %s does not match: ", few->record->number,
                  comm_phrase(report, few->record->comm).text);
    ARRAY_EACH (camp, camps) {
        if (camp >= few + NAMED - 1 && camp != many)
            continue;
        buffer_format(out, "%s%s called %s", camp == few ? "" : ", ",
                      ranks_phrase(camp->ranks).text, camp->record->call);
        if (few->record->call == many->record->call && camp->record->form == PEER_RANK)
            buffer_format(out, " with root %d", camp->record->peer);
        buffer_add(out, record_site_phrase(camp->record).text);
    }
    buffer_add(out, ".");
}

// Members that are still at work side with the collective rather than with MPI_Finalize.
static bool blame_early_finish(const struct collective_node *collective, camp_list camps,
                               struct finding *finding) {
    struct camp *camp =
        camps.items + (camps.count == 2 && record_is_finalize(camps.items[1].record));
    if (camps.count != 2 || !record_is_finalize(camp->record) ||
        2 * rankset_count(camp->ranks) >= collective->size)
        return false;
    struct camp early = *camp;
    *camp = camps.items[0];
    camps.items[0] = early;
    finding->suspects = rankset_share(early.ranks);
    ARRAY_EACH (each, camps)
        rankset_join(&finding->witnesses, each->ranks);
    return true;
}

// The minority is to blame; without one, all are. Members that have not got there may yet tip it.
static void blame(const struct collective_node *collective, camp_list camps,
                  struct finding *finding) {
    uint32_t most = rankset_count(camps.items[camps.count - 1].ranks);
    uint32_t second = rankset_count(camps.items[camps.count - 2].ranks);
    ARRAY_EACH (camp, camps) {
        rankset_join(&finding->witnesses, camp->ranks);
        if (most == second || rankset_count(camp->ranks) < most)
            rankset_join(&finding->suspects, camp->ranks);
    }
    uint32_t unheard = collective->size - MIN(collective->size, rankset_count(finding->witnesses));
    if (unheard && second + unheard >= most)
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
        AUTO(camps_release) camp_list camps = take_camps(&at, end);
        if (camps.count < 2)
            continue;
        if (!blame_early_finish(collective, camps, finding))
            blame(collective, camps, finding);
        word_mismatch(graph->report, camps, &finding->text);
        return true;
    }
    return false;
}

// A rank that skips a collective of a small communicator may go on to disturb the world's.
bool find_mismatch(const struct wait_graph *graph, struct finding *finding) {
    for (int world = 0; world < 2; world++)
        ARRAY_EACH (collective, graph->collectives)
            if (collective->number && (collective->comm == RECORD_WORLD) == world &&
                check_collective(graph, collective, finding))
                return true;
    return false;
}
