#include "tree-merge/facts.h"

#include "common/launch.h"

const char *fact_kind_name(enum fact_kind kind) {
    static const char *const names[FACT_KIND_COUNT] = {"member", "collective", "send",   "receive",
                                                       "join",   "target",     "opaque", "sent",
                                                       "posted", "balance",    "recent"};
    return names[kind];
}

// Rank 0 is often a master, and then the same for all.
void fact_set_peer(struct fact *fact, uint32_t rank, uint32_t peer) {
    fact->form = peer ? PEER_OFFSET : PEER_RANK;
    fact->peer = peer ? (int32_t)(peer - rank) : 0;
}

uint32_t fact_peer(const struct fact *fact, uint32_t rank) {
    return fact->form == PEER_OFFSET ? rank + fact->peer
           : fact->form == PEER_RANK ? (uint32_t)fact->peer
                                     : RANK_LIMIT;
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

static bool is_tally(const struct fact *fact) {
    return fact->kind == FACT_SENT || fact->kind == FACT_POSTED;
}

// Those of the fact's ranks whose peer is in `peers`.
static rankset *ranks_with_peer_in(const struct fact *fact, const rankset *peers) {
    rankset *found = NULL;
    if (fact->form != PEER_OFFSET)
        return rankset_has(peers, fact_peer(fact, 0)) ? rankset_share(fact->ranks) : NULL;
    RANKSET_EACH (rank, fact->ranks)
        if (rankset_has(peers, rank + fact->peer))
            rankset_add(&found, rank);
    return found;
}

void facts_drop_settled(fact_list *facts, size_t from, const rankset *recorded) {
    for (size_t i = from; i < facts->count; i++) {
        struct fact *fact = &facts->items[i];
        AUTO_RANKSET rankset *paired = is_tally(fact) ? ranks_with_peer_in(fact, recorded) : NULL;
        AUTO_RANKSET rankset *settled = rankset_intersection(paired, recorded);
        rankset_remove(&fact->ranks, settled);
    }
}

struct channel_end {
    uint32_t receiver, sender;
    uint64_t tally; // negated on the receiver's side
};
typedef ARRAY(struct channel_end) end_list;

static int order_ends(const void *left, const void *right) {
    const struct channel_end *a = left, *b = right;
    return a->receiver != b->receiver ? ORDER(a->receiver, b->receiver)
                                      : ORDER(a->sender, b->sender);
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
        if (is_tally(fact))
            take_ends(fact, recorded, &ends);
    ARRAY_SORT(ends, order_ends);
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

static void join_equal(fact_list *facts) {
    ARRAY_SORT(*facts, order_facts);
    AUTO_FREE rankset **sets = NEW(rankset *, facts->count);
    size_t kept = 0;
    for (size_t i = 0; i < facts->count;) {
        struct fact joined = facts->items[i];
        size_t count = 0;
        while (i < facts->count && order_facts(&joined, &facts->items[i]) == 0)
            sets[count++] = facts->items[i++].ranks;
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
