// What the flight recorders say, as facts that hold for sets of ranks. A peer is kept as its
// distance from the rank, so a regular pattern is a few facts at any job size.
#pragma once

#include "common/hash_index.h"
#include "common/memory.h"
#include "tree-merge/rankset/rankset.h"

enum fact_kind {
    FACT_MEMBER,     // of `group`, which has `number` members and may have a `name`
    FACT_COLLECTIVE, // `call` at `site` was collective `number` of `group`; `peer` is its root

    // The rank waits in `call` at `site`:
    FACT_SEND,    // for `peer` to receive
    FACT_RECEIVE, // for a message from `peer`
    FACT_JOIN,    // for all of `group` to reach collective `number`
    FACT_TARGET,  // for `peer` to serve a one-sided operation
    FACT_OPAQUE,  // for something that is not recorded

    // Tallies of messages (see records.h). When both ends of a channel are in one report, their
    // tallies give way to the difference, and that is dropped if it is 0.
    FACT_SENT,
    FACT_POSTED,
    FACT_BALANCE, // what `peer` has sent, less what the rank has posted receives for

    FACT_RECENT, // `call` was made `number` calls ago
    FACT_KIND_COUNT
};
const char *fact_kind_name(enum fact_kind kind);

enum peer_form { PEER_NONE, PEER_ANY, PEER_RANK, PEER_OFFSET };
enum { FACT_ANY_TAG = -1, FACT_WORLD = 1, FACT_START = 2 }; // MPI_Init is FACT_START's collective

struct fact {
    enum fact_kind kind;
    enum peer_form form;
    int32_t peer, tag;
    uint64_t group, number, bytes, tally;
    const char *call, *site, *name; // interned
    bool any;                       // one of the rank's waits is enough to let it go on
    bool polls;    // it tests in a loop or has other threads, so it may go on regardless
    bool unposted; // the receive is not in the tally
    bool crowded;  // the rank has other receives from that peer pending
    rankset *ranks;
};
typedef ARRAY(struct fact) fact_list;

static inline bool fact_is_wait(const struct fact *fact) {
    return fact->kind >= FACT_SEND && fact->kind <= FACT_OPAQUE;
}

static inline bool fact_is_tally(const struct fact *fact) {
    return fact->kind == FACT_SENT || fact->kind == FACT_POSTED;
}

// The tally of a fact's one message.
static inline uint64_t fact_tally(const struct fact *fact) {
    return ((fact->group >> 8) + (uint32_t)fact->tag) << 32 | 1;
}

// The tag of the one message in a tally, if that was sent in `group`.
static inline uint32_t tally_tag(uint64_t tally, uint64_t group) {
    return (uint32_t)((tally >> 32) - (group >> 8));
}

bool fact_is_finalize(const struct fact *fact);

void fact_set_peer(struct fact *fact, uint32_t rank, uint32_t peer);
// The peer of one of the fact's ranks; RANK_LIMIT or more if it is no single rank.
static inline uint32_t fact_peer(const struct fact *fact, uint32_t rank) {
    return fact->form == PEER_OFFSET ? rank + fact->peer
           : fact->form == PEER_RANK ? (uint32_t)fact->peer
                                     : RANK_LIMIT;
}

// Adds facts one rank at a time, which is cheapest in rising order. Starts as {&list}.
struct fact_builder {
    fact_list *facts;
    struct lookup index;
};
void fact_builder_add(struct fact_builder *builder, const struct fact *fact, uint32_t rank);
void fact_builder_release(struct fact_builder *builder);

// Sorts by kind, group and number, joins equal facts, and settles the channels between ranks
// that are `recorded`. Nothing is known of a channel with an end that is `inexact`.
void facts_tidy(fact_list *facts, const rankset *recorded, const rankset *inexact);

// Drops the tallies between `recorded` ranks, which another report has settled.
void facts_drop_settled(fact_list *facts, size_t from, const rankset *recorded);

// In a tidy list: the facts of one kind and group. Returns the first, and sets `*end`.
const struct fact *facts_of_group(const fact_list *facts, enum fact_kind kind, uint64_t group,
                                  const struct fact **end);

void facts_release(fact_list *facts);
