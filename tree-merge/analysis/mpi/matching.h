// Matches each rank's open receives with the messages that it has been sent, by MPI's rules: a
// receive takes the first message that fits, and receives are served in the order of posting.
#pragma once

#include "tree-merge/model/report.h"

enum match_state {
    MATCH_UNKNOWN, // the records lack some of the messages, or a wildcard had a choice
    MATCH_DONE,
    MATCH_FOUND, // it has its counterpart, and may or may not be complete
    MATCH_NONE,
};

// One of a rank's waits, open requests and messages.
struct queue_entry {
    uint32_t record; // an index in the report's records
    union {
        uint32_t message; // of a receive that has one: its index among the entries
        uint32_t taken;   // of messages: how many of them have a receive
    };
    uint8_t state; // of a send or a receive
    // A wildcard may have taken another message than the one that it was given here. So these
    // messages may be taken or not; or this receive has none only if that is what holds the rank.
    bool contested;
};

struct matching {
    const struct report *report;
    uint32_t *stretch; // by rank. The ranks of a stretch share their entries: see stretches.h
    uint32_t *first;   // those of stretch i are from first[i] up to first[i + 1]
    struct queue_entry *entries;
    bool *is_exact; // by rank: its records tell all of its messages
};

// Each of `apart` has entries of its own, and so have its peers.
void matching_init(struct matching *matching, const struct report *report, const rankset *apart);
// The same for one rank, and the ranks that it sends to. Others may lack their entries.
void matching_init_for(struct matching *matching, const struct report *report, uint32_t rank);
void matching_release(struct matching *matching);

static inline struct queue_entry *entries_begin(const struct matching *matching, uint32_t rank) {
    return &matching->entries[matching->first[matching->stretch[rank]]];
}

static inline struct queue_entry *entries_end(const struct matching *matching, uint32_t rank) {
    return &matching->entries[matching->first[matching->stretch[rank] + 1]];
}

#define ENTRIES_EACH(entry, matching, rank) \
    for (const struct queue_entry *(entry) = entries_begin(matching, rank), \
                                  *entry##_end = entries_end(matching, rank); \
         (entry) < entry##_end; (entry)++)

// Whether the rank is in the same stretch as the one before it.
static inline bool matching_repeats(const struct matching *matching, uint32_t rank) {
    return rank && matching->stretch[rank] == matching->stretch[rank - 1];
}

static inline const struct comm_record *entry_record(const struct matching *matching,
                                                     const struct queue_entry *entry) {
    return &matching->report->records.items[entry->record];
}

static inline bool record_is_receive(const struct comm_record *record) {
    return record->kind == RECORD_RECEIVE || record->kind == RECORD_OPEN_RECEIVE;
}

static inline bool record_is_send(const struct comm_record *record) {
    return record->kind == RECORD_SEND || record->kind == RECORD_OPEN_SEND;
}

bool record_is_probe(const struct comm_record *record);

// The message that a receive has matched, or NULL.
const struct comm_record *matching_message(const struct matching *matching,
                                           const struct queue_entry *receive);
// Whether the entry stands for messages of which at least one surely has no receive.
bool matching_is_left_over(const struct matching *matching, const struct queue_entry *entry);
