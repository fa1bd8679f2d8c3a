#include "tree-merge/rankset/bitmap.h"

enum { WORD_BITS = 64 };

// The words of a bitmap from `first` up to, but not including, `end`.
struct span {
    uint32_t first, end;
};

static struct span span_of(rankset *const *sets, size_t count) {
    uint32_t first = RANK_LIMIT, last = 0;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, rankset_first(sets[i]));
        last = MAX(last, rankset_last(sets[i]));
    }
    return (struct span){first / WORD_BITS, last / WORD_BITS + 1};
}

bool rankset_bitmap_is_faster(rankset *const *sets, size_t count) {
    enum { FEWEST_RUNS = 64 };
    size_t total = 0, distinct = 0;
    const rankset *last = NULL;
    for (size_t i = 0, runs; i < count; i++)
        if (sets[i] && sets[i] != last) {
            rankset_runs(last = sets[i], &runs);
            total += runs;
            distinct++;
        }
    if (distinct < 2 || total < FEWEST_RUNS)
        return false;
    struct span span = span_of(sets, count);
    return span.end - span.first <= 4 * total;
}

// `base` is the rank of the first bit.
static void mark_run(uint64_t *words, uint32_t base, struct run run) {
    uint32_t first = run.first - base, last = run.last - base;
    if (run.stride > 1) {
        for (uint32_t bit = first; bit <= last; bit += run.stride)
            words[bit / WORD_BITS] |= 1ULL << bit % WORD_BITS;
        return;
    }
    uint64_t mask = ~0ULL << first % WORD_BITS;
    for (uint32_t word = first / WORD_BITS; word < last / WORD_BITS; word++, mask = ~0ULL)
        words[word] |= mask;
    words[last / WORD_BITS] |= mask & ~0ULL >> (WORD_BITS - 1 - last % WORD_BITS);
}

// A range starts or ends wherever a bit differs from the one below it. The last word is empty.
static rankset *read_ranges(const uint64_t *words, size_t count, uint32_t base) {
    rankset *set = NULL;
    uint32_t start = RANK_LIMIT;
    for (size_t i = 0; i < count; i++) {
        uint64_t edges = words[i] ^ (words[i] << 1 | (start != RANK_LIMIT));
        for (; edges; edges &= edges - 1) {
            uint32_t rank = base + i * WORD_BITS + __builtin_ctzll(edges);
            if (start != RANK_LIMIT)
                rankset_append(&set, (struct run){start, rank - 1, 1});
            start = start == RANK_LIMIT ? rank : RANK_LIMIT;
        }
    }
    return set;
}

rankset *rankset_bitmap_union(rankset *const *sets, size_t count) {
    struct span span = span_of(sets, count);
    size_t size = span.end - span.first + 1;
    AUTO_FREE uint64_t *words = NEW(uint64_t, size);
    for (size_t i = 0, run_count; i < count; i++) {
        const struct run *runs = rankset_runs(sets[i], &run_count);
        for (size_t at = 0; at < run_count; at++)
            mark_run(words, span.first * WORD_BITS, runs[at]);
    }
    return read_ranges(words, size, span.first * WORD_BITS);
}
