// Ranks that share their matching get the same wait-for graph as if each were worked out alone.
#include "tests/support/random.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/hang/wait_graph.h"
#include "tree-merge/model/intern.h"

enum { SIZE = 90 };

static rankset *most_ranks(struct seed *seed) {
    rankset *ranks = NULL;
    uint32_t first = roll(seed, 2) * roll(seed, SIZE / 2), gap = roll(seed, 2 * (uint64_t)SIZE);
    uint32_t stride = roll(seed, 12) ? 1 : 2, end = SIZE - roll(seed, 2) * roll(seed, SIZE / 3);
    for (uint32_t rank = first; rank < end; rank += stride)
        if (rank != gap)
            rankset_add(&ranks, rank);
    return ranks;
}

static struct comm_record random_record(struct seed *seed, enum record_kind kind) {
    static const int32_t distances[] = {-7, -1, 1, 7};
    return (struct comm_record){.kind = kind,
                                .form = PEER_OFFSET,
                                .peer = PICK(seed, distances),
                                .tag = (int32_t)roll(seed, 4) / 3,
                                .comm = RECORD_WORLD,
                                .number = roll(seed, 100),
                                .count = 1,
                                .call = intern("MPI_Waitall"),
                                .incomplete = roll(seed, 2),
                                .any = !roll(seed, 8),
                                .ranks = most_ranks(seed)};
}

// A record that names its peer's rank is never shared.
static void add_rank_by_rank(struct report *report, const struct comm_record *record) {
    RANKSET_EACH (rank, record->ranks) {
        struct comm_record *own = ARRAY_ADD(report->records);
        *own = *record;
        own->form = PEER_RANK;
        own->peer += (int32_t)rank;
        own->ranks = rankset_range(rank, rank + 1);
    }
}

static void assert_same_rank(const struct wait_graph *a, const struct wait_graph *b,
                             uint32_t rank) {
    const struct queue_entry *other = entries_begin(&b->matching, rank);
    ENTRIES_EACH (entry, &a->matching, rank) {
        assert_int_equal(entry->state, other->state);
        assert_int_equal(entry->contested, other++->contested);
    }
    assert_ptr_equal(other, entries_end(&b->matching, rank));
    assert_int_equal(a->flags.items[rank], b->flags.items[rank]);
    assert_int_equal(node_degree(a, rank), node_degree(b, rank));
    const struct edge *twin = &b->edges.items[b->first.items[rank]];
    EDGES_EACH (edge, a, rank) {
        assert_int_equal(edge->to, twin->to);
        assert_int_equal(edge->kind, twin++->kind);
    }
}

static void sharing_changes_nothing(void **state) {
    static const enum record_kind kinds[] = {RECORD_SEND, RECORD_RECEIVE, RECORD_OPEN_RECEIVE,
                                             RECORD_UNRECEIVED};
    struct seed seed = {19};
    unsigned shared = 0;
    for (int round = 0; round < 500; round++) {
        AUTO_REPORT struct report *regular = report_create();
        AUTO_REPORT struct report *single = report_create();
        regular->size = single->size = SIZE;
        regular->flags[RANK_ITEMIZED] = most_ranks(&seed);
        single->flags[RANK_ITEMIZED] = rankset_share(regular->flags[RANK_ITEMIZED]);
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
            for (uint32_t left = 1 + roll(&seed, 3); left; left--) {
                struct comm_record record = random_record(&seed, kinds[kind]);
                *ARRAY_ADD(regular->records) = record;
                add_rank_by_rank(single, &record);
            }
        uint32_t stopped = roll(&seed, SIZE);
        AUTO_RANKSET rankset *halted = rankset_range(stopped, stopped + 1);
        AUTO(wait_graph_release) struct wait_graph a;
        AUTO(wait_graph_release) struct wait_graph b;
        wait_graph_init(&a, regular, halted);
        wait_graph_init(&b, single, halted);
        for (uint32_t rank = 0; rank < SIZE; rank++) {
            assert_same_rank(&a, &b, rank);
            shared += matching_repeats(&a.matching, rank) && node_degree(&a, rank);
        }
        assert_int_equal(a.overdue.count, b.overdue.count);
        for (size_t i = 0; i < a.overdue.count; i++)
            assert_int_equal(a.overdue.items[i].rank, b.overdue.items[i].rank);
    }
    assert_true(shared > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sharing_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
