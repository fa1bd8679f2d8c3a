// Rank sets, checked against a plain bitmap.
#include "tests/support/random.h"
#include "tests/support/support.h"
#include "tree-merge/rankset/bitmap.h"

enum { SPAN = 600, ROUNDS = 500 };

struct bitmap {
    bool has[SPAN];
};

// Joins ranges, strides and single ranks in any order, and marks them in `bits`.
static rankset *random_set(struct seed *seed, struct bitmap *bits) {
    static const uint32_t piece_counts[] = {0, 1, 2, 3, 6, 90}, lengths[] = {1, 2, 3, 9, SPAN};
    uint32_t longest = PICK(seed, lengths), window = roll(seed, 2) ? SPAN : 16;
    rankset *set = NULL;
    *bits = (struct bitmap){0};
    for (uint32_t pieces = PICK(seed, piece_counts); pieces > 0; pieces--) {
        uint32_t first = roll(seed, window), stride = 1 + roll(seed, 4);
        uint32_t last = first + stride * roll(seed, MIN(longest, (SPAN - 1 - first) / stride + 1));
        AUTO_RANKSET rankset *piece = NULL;
        rankset_append(&piece, (struct run){first, last, stride});
        if (first == last)
            rankset_add(&set, first);
        else
            rankset_join(&set, piece);
        for (uint32_t rank = first; rank <= last; rank += stride)
            bits->has[rank] = true;
    }
    return set;
}

// However it was made, the set must have the form that adding its ranks in order gives.
static void check(const rankset *set, const struct bitmap *bits) {
    AUTO_RANKSET rankset *plain = NULL;
    uint32_t count = 0, next = RANK_LIMIT, last = 0;
    for (uint32_t rank = SPAN; rank-- > 0;) {
        next = bits->has[rank] ? rank : next;
        assert_int_equal(rankset_has(set, rank), bits->has[rank]);
        assert_int_equal(rankset_next(set, rank), next);
    }
    for (uint32_t rank = 0; rank < SPAN; rank++)
        if (bits->has[rank]) {
            rankset_add(&plain, last = rank);
            count++;
        }
    assert_int_equal(rankset_count(set), count);
    RANKSET_EACH (rank, set) {
        assert_true(bits->has[rank]);
        count--;
    }
    assert_int_equal(count, 0);
    assert_int_equal(rankset_first(set), next);
    assert_int_equal(rankset_last(set), last);
    assert_int_equal(set == NULL, plain == NULL);
    assert_true(rankset_equal(set, plain));
    assert_int_equal(rankset_hash(set), rankset_hash(plain));
}

static void operations_agree_with_a_bitmap(void **state) {
    struct seed seed = {1};
    for (int round = 0; round < ROUNDS; round++) {
        struct bitmap x, y, either, both, only;
        AUTO_RANKSET rankset *a = random_set(&seed, &x);
        AUTO_RANKSET rankset *b = random_set(&seed, &y);
        for (uint32_t rank = 0; rank < SPAN; rank++) {
            either.has[rank] = x.has[rank] || y.has[rank];
            both.has[rank] = x.has[rank] && y.has[rank];
            only.has[rank] = x.has[rank] && !y.has[rank];
        }
        AUTO_RANKSET rankset *all = rankset_union((rankset *[]){a, NULL, b, a}, 4);
        AUTO_RANKSET rankset *common = rankset_intersection(a, b);
        AUTO_RANKSET rankset *rest = rankset_difference(a, b);
        AUTO_RANKSET rankset *marked = a || b ? rankset_bitmap_union((rankset *[]){a, b}, 2) : NULL;
        check(all, &either);
        check(marked, &either);
        check(common, &both);
        check(rest, &only);
        assert_int_equal(rankset_meets(a, b), common != NULL);
        assert_int_equal(rankset_covers(b, a), rest == NULL);
        assert_int_equal(rankset_equal(a, b), memcmp(x.has, y.has, sizeof x.has) == 0);
        rankset_remove(&all, b);
        check(all, &only);
        check(a, &x);
        check(b, &y);
    }
}

static void every_set_survives_as_text(void **state) {
    struct seed seed = {2};
    for (int round = 0; round < ROUNDS; round++) {
        struct bitmap bits;
        AUTO_RANKSET rankset *set = random_set(&seed, &bits);
        const char *plain = keep(rankset_format_plain(set));
        AUTO_RANKSET rankset *from_plain = ranks_of(plain);
        AUTO_RANKSET rankset *from_strides = ranks_of(keep(rankset_format(set)));
        assert_lacks(plain, ":");
        check(from_plain, &bits);
        check(from_strides, &bits);
        assert_in_range(strlen(rankset_phrase(set, 18).text), 0, 18);
    }
}

static void changing_a_shared_set_leaves_the_other(void **state) {
    AUTO_RANKSET rankset *set = rankset_range(0, 4);
    AUTO_RANKSET rankset *copy = rankset_share(set);
    rankset_add(&copy, 4);
    assert_ranks(set, "0-3");
    assert_ranks(copy, "0-4");
}

static void iteration_reaches_the_highest_rank(void **state) {
    AUTO_RANKSET rankset *set = ranks_of("0,16777211-16777215:2");
    AUTO_RANKSET rankset *seen = NULL;
    RANKSET_EACH (rank, set)
        rankset_add(&seen, rank);
    assert_ranks(seen, "0,16777211-16777215:2");
    assert_false(rankset_has(set, RANK_LIMIT));
}

static void reads_every_notation(void **state) {
    static const struct {
        const char *text, *canonical;
    } cases[] = {{"0-3,7", "0-3,7"},   {"[0-3, 7]", "0-3,7"}, {"0..3", "0-3"},
                 {"0-63:2", "0-62:2"}, {"all", "0-63"},       {"", ""},
                 {"[]", ""},           {"7,3,5,3", "3-7:2"},  {"1-9:2,0-8:2", "0-9"},
                 {"4-5:100", "4"}};
    for (ROWS(row, cases)) {
        AUTO_RANKSET rankset *set = NULL;
        assert_true(rankset_parse(row->text, 64, &set, NULL));
        assert_ranks(set, row->canonical);
    }
}

static void says_what_is_wrong_with_a_text(void **state) {
    static const struct {
        const char *text, *problem;
    } cases[] = {{"-1", "expected a rank"}, {"1,", "expected a rank"},
                 {"1-", "no end"},          {"3-1", "backwards"},
                 {"0-8:0", "stride"},       {"[1", "']'"},
                 {"1 2", "comma"},          {"4294967297", "ranks end at"},
                 {"64", "no rank 64"}};
    for (ROWS(row, cases)) {
        rankset *set = NULL;
        struct error error;
        assert_false(rankset_parse(row->text, 64, &set, &error));
        assert_null(set);
        assert_contains(error.text, row->problem);
    }
}

static void a_phrase_is_cut_between_ranks(void **state) {
    AUTO_RANKSET rankset *set = ranks_of("1,3,5,100-200,1000-2000");
    assert_text(rankset_phrase(set, 40).text, "1,3,5,100-200,1000-2000");
    assert_text(rankset_phrase(set, 12).text, "1,3,5,...");
    AUTO_RANKSET rankset *touching = ranks_of("0,2,4,5,6,8");
    assert_text(rankset_phrase(touching, 40).text, "0,2,4-6,8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_agree_with_a_bitmap),
        cmocka_unit_test(every_set_survives_as_text),
        cmocka_unit_test(changing_a_shared_set_leaves_the_other),
        cmocka_unit_test(iteration_reaches_the_highest_rank),
        cmocka_unit_test(reads_every_notation),
        cmocka_unit_test(says_what_is_wrong_with_a_text),
        cmocka_unit_test(a_phrase_is_cut_between_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
