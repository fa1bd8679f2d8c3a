#include "tree-merge/model/comm_records.h"

#include "common/launch.h"

const char *fact_kind_name(enum fact_kind kind) {
    static const char *const names[FACT_KIND_COUNT] = {"member", "collective", "send",   "receive",
                                                       "join",   "target",     "opaque", "sent",
                                                       "posted", "balance",    "recent"};
    return names[kind];
}

bool fact_is_finalize(const struct fact *fact) {
    return text_order(fact->call, "MPI_Finalize") == 0;
}

// Rank 0 is often a master, and then the same for all.
void fact_set_peer(struct fact *fact, uint32_t rank, uint32_t peer) {
    fact->form = peer ? PEER_OFFSET : PEER_RANK;
    fact->peer = peer ? (int32_t)(peer - rank) : 0;
}

static unsigned flags_of(const struct fact *fact) {
    return fact->form << 4 | fact->any << 3 | fact->polls << 2 | fact->unposted << 1 |
           fact->crowded;
}

static int order_facts(const void *left, const void *right) {
    const struct fact *a = left, *b = right;
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(a->group, b->group);
    order = order ? order : ORDER(a->number, b->number);
    order = order ? order : ORDER(a->tally, b->tally);
    order = order ? order : ORDER(a->peer, b->peer);
    order = order ? order : ORDER(a->tag, b->tag);
    order = order ? order : ORDER(a->bytes, b->bytes);
    order = order ? order : ORDER(flags_of(a), flags_of(b));
    order = order ? order : text_order(a->call, b->call);
    order = order ? order : text_order(a->site, b->site);
    return order ? order : text_order(a->name, b->name);
}

void fact_builder_add(struct fact_builder *builder, const struct fact *fact, uint32_t rank) {
    uint64_t hash = hash_mix(hash_mix(fact->kind, fact->group), fact->number + fact->tally);
    hash = hash_mix(hash_mix(hash, (uint64_t)fact->peer << 32 ^ fact->tag),
                    fact->bytes + (uintptr_t)fact->site);
    for (size_t cursor = 0, at;
         builder->facts->count && lookup_next(&builder->index, hash, &cursor, &at);)
        if (order_facts(&builder->facts->items[at], fact) == 0) {
            rankset_add(&builder->facts->items[at].ranks, rank);
            return;
        }
    lookup_add(&builder->index, hash, builder->facts->count);
    struct fact *added = ARRAY_ADD(*builder->facts);
    *added = *fact;
    added->ranks = rankset_range(rank, rank + 1);
}

void fact_builder_release(struct fact_builder *builder) {
    lookup_release(&builder->index);
}

static bool may_reach(const rankset *peers, int64_t low, int64_t high) {
    return low < RANK_LIMIT && rankset_next(peers, MAX(low, 0)) <= high;
}

// Those of the fact's ranks whose peer is in `peers`.
static rankset *ranks_with_peer_in(const struct fact *fact, const rankset *peers) {
    rankset *found = NULL;
    if (fact->form != PEER_OFFSET)
        return rankset_has(peers, fact_peer(fact, 0)) ? rankset_share(fact->ranks) : NULL;
    size_t count;
    const struct run *runs = rankset_runs(fact->ranks, &count);
    for (size_t i = 0; i < count; i++) {
        struct run run = runs[i];
        if (!may_reach(peers, (int64_t)run.first + fact->peer, (int64_t)run.last + fact->peer))
            continue;
        for (uint32_t rank = run.first; rank <= run.last; rank += run.stride)
            if (rankset_has(peers, rank + fact->peer))
                rankset_add(&found, rank);
    }
    return found;
}

void facts_drop_settled(fact_list *facts, size_t from, const rankset *recorded) {
    for (size_t i = from; i < facts->count; i++) {
        struct fact *fact = &facts->items[i];
        AUTO_RANKSET rankset *paired =
            fact_is_tally(fact) ? ranks_with_peer_in(fact, recorded) : NULL;
        AUTO_RANKSET rankset *settled = rankset_intersection(paired, recorded);
        rankset_remove(&fact->ranks, settled);
    }
}

struct channel_end {
    uint32_t receiver, sender;
    uint64_t tally; // negated on the receiver's side
};
typedef ARRAY(struct channel_end) end_list;

static inline int order_ends(const void *left, const void *right) {
    const struct channel_end *a = left, *b = right;
    return a->receiver != b->receiver ? ORDER(a->receiver, b->receiver)
                                      : ORDER(a->sender, b->sender);
}

// A radix sort by receiver, since the root of a large job has a million ends.
static void sort_by_receiver(end_list *ends) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    AUTO_FREE struct channel_end *spare = memory_resize(NULL, ends->count, sizeof *spare);
    for (unsigned shift = 0; (RANK_LIMIT - 1) >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        ARRAY_EACH (end, *ends)
            starts[(end->receiver >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        ARRAY_EACH (end, *ends)
            spare[starts[(end->receiver >> shift) % DIGITS]++] = *end;
        struct channel_end *sorted = spare;
        spare = ends->items;
        ends->items = sorted;
    }
}

static void sort_ends(end_list *ends) {
    sort_by_receiver(ends);
    for (size_t first = 0, next = 0; first < ends->count; first = next) {
        while (next < ends->count && ends->items[next].receiver == ends->items[first].receiver)
            next++;
        if (next - first > 2) // two ends are together if they belong together
            qsort(ends->items + first, next - first, sizeof *ends->items, order_ends);
    }
}

static void take_ends(struct fact *fact, const rankset *recorded, end_list *ends) {
    AUTO_RANKSET rankset *paired = ranks_with_peer_in(fact, recorded);
    RANKSET_EACH (rank, paired) {
        uint32_t peer = fact_peer(fact, rank);
        *ARRAY_ADD(*ends) = fact->kind == FACT_SENT
                                ? (struct channel_end){peer, rank, fact->tally}
                                : (struct channel_end){rank, peer, -fact->tally};
    }
    rankset_remove(&fact->ranks, paired);
}

static void settle_channels(fact_list *facts, const rankset *recorded, const rankset *inexact) {
    AUTO(fact_builder_release) struct fact_builder builder = {.facts = facts};
    end_list ends = {0};
    ARRAY_EACH (fact, *facts)
        if (fact_is_tally(fact))
            take_ends(fact, recorded, &ends);
    sort_ends(&ends);
    for (size_t i = 0; i < ends.count;) {
        struct channel_end first = ends.items[i];
        struct fact balance = {.kind = FACT_BALANCE};
        while (i < ends.count && order_ends(&first, &ends.items[i]) == 0)
            balance.tally += ends.items[i++].tally;
        fact_set_peer(&balance, first.receiver, first.sender);
        if (balance.tally && !rankset_has(inexact, first.receiver) &&
            !rankset_has(inexact, first.sender))
            fact_builder_add(&builder, &balance, first.receiver);
    }
    free(ends.items);
}

static bool is_joined(const fact_list *facts) {
    ARRAY_EACH (fact, *facts)
        if (!fact->ranks || (fact > facts->items && order_facts(fact - 1, fact) >= 0))
            return false;
    return true;
}

static void join_equal(fact_list *facts) {
    if (is_joined(facts))
        return;
    ARRAY_SORT(*facts, order_facts);
    AUTO_FREE rankset **sets = NEW(rankset *, facts->count);
    size_t kept = 0;
    for (size_t i = 0; i < facts->count;) {
        struct fact joined = facts->items[i];
        size_t count = 0;
        do
            sets[count++] = facts->items[i++].ranks;
        while (i < facts->count && order_facts(&joined, &facts->items[i]) == 0);
        joined.ranks = rankset_union(sets, count);
        while (count)
            rankset_release(&sets[--count]);
        if (joined.ranks)
            facts->items[kept++] = joined;
    }
    facts->count = kept;
}

void facts_tidy(fact_list *facts, const rankset *recorded, const rankset *inexact) {
    join_equal(facts);
    settle_channels(facts, recorded, inexact);
    join_equal(facts);
}

const struct fact *facts_of_group(const fact_list *facts, enum fact_kind kind, uint64_t group,
                                  const struct fact **end) {
    size_t low = 0;
    for (size_t high = facts->count; low < high;) {
        const struct fact *middle = &facts->items[(low + high) / 2];
        if (middle->kind < kind || (middle->kind == kind && middle->group < group))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    size_t last = low;
    while (last < facts->count && facts->items[last].kind == kind &&
           facts->items[last].group == group)
        last++;
    *end = facts->count ? facts->items + last : NULL;
    return facts->count ? facts->items + low : NULL;
}

void facts_release(fact_list *facts) {
    ARRAY_EACH (fact, *facts)
        rankset_release(&fact->ranks);
    free(facts->items);
    *facts = (fact_list){0};
}
