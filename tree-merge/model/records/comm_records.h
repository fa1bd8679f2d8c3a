// What the ranks' MPI recorders held: the communicators, collectives, waits and messages of each.
// One record is true of a whole set of ranks. A peer is kept as its distance from the rank, so a
// regular pattern is a few records at any job size.
#pragma once

#include "tree-merge/model/records/send_log.h"
#include "tree-merge/rankset/rankset.h"

// docs/report-format.md says what each means in full.
enum record_kind {
    RECORD_MEMBER,     // of `comm`, which has `number` members and was made by `call` from `parent`
    RECORD_COLLECTIVE, // `call` at `site` was collective `number` of `comm`; `peer` is its root

    // The rank waits in `call` at `site`, perhaps for a request that `started` has made:
    RECORD_SEND,    // for `peer` to receive
    RECORD_RECEIVE, // for a message from `peer`; `number` is its place in the order of posting
    RECORD_JOIN,    // for all of `comm` to reach collective `number`
    RECORD_TARGET,  // for `peer` to serve a one-sided operation
    RECORD_LEADER,  // for `peer` to answer as the remote leader of MPI_Intercomm_create
    RECORD_OPAQUE,  // for something that is not recorded

    // Requests that `started` has made, and for which the rank does not or need not wait:
    RECORD_OPEN_SEND,
    RECORD_OPEN_RECEIVE,

    // What `peer` has sent the rank, and no receive has yet returned to the program:
    RECORD_UNLISTED,   // messages that cannot be told
    RECORD_UNRECEIVED, // `count` messages in a row; `number` is their place in the order of sending

    // The counters of a channel: see channels.h.
    RECORD_SENT,      // what the rank has sent to `peer`, with the `log` of the last messages
    RECORD_POSTED,    // what it has posted receives for from `peer`
    RECORD_UNMATCHED, // what `peer` has sent, less what the rank has posted receives for

    // Persistent requests that were never started.
    RECORD_UNSTARTED_SEND,
    RECORD_UNSTARTED_RECEIVE,

    // The `bytes` for `peer` in collective `number`. Any peer is every one without its own record.
    RECORD_GIVES,
    RECORD_TAKES,

    RECORD_CALL_COUNT,     // `count` collectives of `comm` came from `site`, the first as `number`
    RECORD_CONCURRENT,     // threads were in `call` and in `started` on `comm` at once
    RECORD_NULL_BUFFER,    // it waits in `call`, to which it has passed NULL for `bytes`
    RECORD_SHARED_REQUEST, // it waits in `call` for a request that another thread waited for
    RECORD_LOST_PROBE,     // another thread has received the message that `call` had found
    RECORD_WINDOW_LOCK,    // it has asked for the lock of the window `comm` at `peer`
    RECORD_COMMS,          // it holds `number` communicators; `call` at `site` has made `count`
    RECORD_REQUESTS,       // the same for requests
    RECORD_LOOP,           // `call` is in a loop that has made `count` calls in `microseconds`
    RECORD_RECENT,         // `call` was made `number` calls ago
    RECORD_KIND_COUNT
};
const char *record_kind_name(enum record_kind kind);

enum peer_form { PEER_NONE, PEER_ANY, PEER_RANK, PEER_OFFSET };
enum { RECORD_ANY_TAG = -1 };
// Values of `comm`: MPI_COMM_WORLD, and a made-up communicator whose one collective is MPI_Init.
enum { RECORD_WORLD = 1, RECORD_START = 2 };

// A new member gets a row in record_fields.def. The strings are interned.
struct comm_record {
    enum record_kind kind;
    enum peer_form form;
    int32_t peer, tag;
    uint64_t comm; // a communicator, file or window
    uint64_t parent;
    uint64_t number, bytes, count, microseconds;
    const char *call, *site, *function; // `site` is "a.c:30", or else the calling function
    struct {
        const char *name, *site;
    } started;
    const char *name; // of a communicator

    // Of a counter: see signal-handler/shm/message_sums.h. A receiver's `checksum` leaves out the
    // receives that are still open, whose part in `counter` is `open`.
    uint64_t counter, checksum, open;
    const struct send_log *log;

    // Of a collective: it passes `count` of `datatype`, which are `bytes`, for each peer. If it is
    // `lopsided`, it has `other_bytes` for the other direction.
    const char *datatype, *operation;
    uint64_t other_bytes;
    bool lopsided;

    bool any;              // one of the rank's waits is enough to let it go on
    bool polls;            // it tests in a loop or has a free thread, so it may go on regardless
    bool among_threads;    // other threads of the rank wait too
    bool unposted;         // the receive is not in the counter
    bool other_receives;   // the rank has other receives from that peer pending
    bool done, incomplete; // neither is set if it is not known
    bool awaited;          // the request is done, but the call that waits for it has not returned
    bool was_wildcard;     // `peer` and `tag` are what it has matched
    bool exclusive;        // of a lock
    bool inter;            // of a communicator
    rankset *ranks;
};
typedef ARRAY(struct comm_record) record_list;

static inline bool record_is_wait(const struct comm_record *record) {
    return record->kind >= RECORD_SEND && record->kind <= RECORD_OPAQUE;
}

static inline bool record_is_counter(const struct comm_record *record) {
    return record->kind == RECORD_SENT || record->kind == RECORD_POSTED;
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
// Returns the record's index in the list.
size_t record_builder_add(struct record_builder *builder, const struct comm_record *record,
                          uint32_t rank);
void record_builder_release(struct record_builder *builder);

// Sorts by kind, communicator and number, joins equal records, and reconciles the channels between
// ranks that are `recorded`. Nothing is known of a channel with an end that is `inexact`.
void records_tidy(record_list *records, const rankset *recorded, const rankset *inexact);

// In a tidy list: the records of one kind and communicator. Returns the first, and sets `*end`.
const struct comm_record *records_of_comm(const record_list *records, enum record_kind kind,
                                          uint64_t comm, const struct comm_record **end);

#define RECORDS_EACH(record, records, kind, comm) \
    for (const struct comm_record *record##_end, \
         *(record) = records_of_comm(records, kind, comm, &record##_end); \
         (record) != record##_end; (record)++)

// The recorded members of a communicator, and how many it has in all.
rankset *records_members(const record_list *records, uint64_t comm, uint32_t *size);

void records_release(record_list *records);
