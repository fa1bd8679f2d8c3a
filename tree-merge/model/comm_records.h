// What the ranks' MPI recorders held: the communicators, collectives, waits and messages of each.
// One record is true of a whole set of ranks. A peer is kept as its distance from the rank, so a
// regular pattern is a few records at any job size.
#pragma once

#include "common/hash_index.h"
#include "common/memory.h"
#include "tree-merge/rankset/rankset.h"

enum record_kind {
    RECORD_MEMBER,     // of `comm`, which has `number` members and may have a `name`
    RECORD_COLLECTIVE, // `call` at `site` was collective `number` of `comm`; `peer` is its root

    // The rank waits in `call` at `site`:
    RECORD_SEND,    // for `peer` to receive
    RECORD_RECEIVE, // for a message from `peer`
    RECORD_JOIN,    // for all of `comm` to reach collective `number`
    RECORD_TARGET,  // for `peer` to serve a one-sided operation
    RECORD_OPAQUE,  // for something that is not recorded

    // The counters of a channel, which is all messages from one rank to another. Once both ranks
    // are in one report the two are reconciled: their difference replaces them, unless it is 0.
    RECORD_SENT,   // what the rank has sent to `peer`
    RECORD_POSTED, // what it has posted receives for from `peer`

    RECORD_UNMATCHED, // what `peer` has sent, less what the rank has posted receives for

    RECORD_RECENT, // `call` was made `number` calls ago
    RECORD_KIND_COUNT
};
const char *record_kind_name(enum record_kind kind);

enum peer_form { PEER_NONE, PEER_ANY, PEER_RANK, PEER_OFFSET };
enum { RECORD_ANY_TAG = -1 };
// Values of `comm`: MPI_COMM_WORLD, and a made-up communicator whose one collective is MPI_Init.
enum { RECORD_WORLD = 1, RECORD_START = 2 };

struct comm_record {
    enum record_kind kind;
    enum peer_form form;
    int32_t peer, tag;
    uint64_t comm; // a communicator, file or window
    uint64_t number, bytes;
    // The low half counts messages. The high half sums their tags and communicators, so that two
    // counters of equally many messages still differ if one went astray.
    uint64_t counter;
    const char *call, *site, *name; // interned; `site` is "a.c:30", or else the calling function
    bool any;                       // one of the rank's waits is enough to let it go on
    bool polls;          // it tests in a loop or has other threads, so it may go on regardless
    bool unposted;       // the receive is not in the counter
    bool other_receives; // the rank has other receives from that peer pending
    rankset *ranks;
};
typedef ARRAY(struct comm_record) record_list;

static inline bool record_is_wait(const struct comm_record *record) {
    return record->kind >= RECORD_SEND && record->kind <= RECORD_OPAQUE;
}

static inline bool record_is_counter(const struct comm_record *record) {
    return record->kind == RECORD_SENT || record->kind == RECORD_POSTED;
}

// What the message that a record waits for adds to a counter.
static inline uint64_t record_counter(const struct comm_record *record) {
    return ((record->comm >> 8) + (uint32_t)record->tag) << 32 | 1;
}

// The tag of the one message in a counter, if that was sent in `comm`.
static inline uint32_t counter_tag(uint64_t counter, uint64_t comm) {
    return (uint32_t)((counter >> 32) - (comm >> 8));
}

bool record_is_finalize(const struct comm_record *record);

void record_set_peer(struct comm_record *record, uint32_t rank, uint32_t peer);
// The peer of one of the record's ranks; RANK_LIMIT or more if it is no single rank.
static inline uint32_t record_peer(const struct comm_record *record, uint32_t rank) {
    return record->form == PEER_OFFSET ? rank + record->peer
           : record->form == PEER_RANK ? (uint32_t)record->peer
                                       : RANK_LIMIT;
}

// Adds records one rank at a time, which is cheapest in rising order. Starts as {&list}.
struct record_builder {
    record_list *records;
    struct hash_index index;
};
void record_builder_add(struct record_builder *builder, const struct comm_record *record,
                        uint32_t rank);
void record_builder_release(struct record_builder *builder);

// Sorts by kind, communicator and number, joins equal records, and reconciles the channels between
// ranks that are `recorded`. Nothing is known of a channel with an end that is `inexact`.
void records_tidy(record_list *records, const rankset *recorded, const rankset *inexact);

// In a tidy list: the records of one kind and communicator. Returns the first, and sets `*end`.
const struct comm_record *records_of_comm(const record_list *records, enum record_kind kind,
                                          uint64_t comm, const struct comm_record **end);

void records_release(record_list *records);
