// What the ranks' records say of a communicator's collectives.
#pragma once

#include "tree-merge/model/report.h"

// One collective of a communicator, or with a `number` of 0 just its members.
struct collective {
    uint64_t comm, number;
    uint32_t size;
    uint32_t root;   // RANK_LIMIT unless all that have reached it name the same
    rankset *absent; // the recorded members that have not reached it
    rankset *members;
    bool is_inter;
};
struct collective collective_find(const struct report *report, uint64_t comm, uint64_t number);
void collective_release(struct collective *collective);

static inline bool collective_has_all_members(const struct collective *collective) {
    return collective->size && rankset_count(collective->members) == collective->size;
}

// The collective that a RECORD_JOIN waits for: "MPI_Ibcast" rather than "MPI_Wait".
static inline const char *join_call(const struct comm_record *join) {
    return join->started.name ? join->started.name : join->call;
}

// Which members a rank needs, whatever algorithm the library uses.
enum collective_pattern {
    PATTERN_UNKNOWN, // some of them
    PATTERN_ALL,
    PATTERN_TO_ROOT,   // the root needs all
    PATTERN_FROM_ROOT, // all need the root
    PATTERN_NEIGHBOURS,
};
enum collective_pattern collective_pattern(const char *call);

// The ranks that wait in it.
rankset *collective_waiters(const struct report *report, uint64_t comm, uint64_t number);

enum mismatch {
    MISMATCH_NONE,
    MISMATCH_MILD,  // the library may have let it pass, and what ranks wait in may only be slow
    MISMATCH_GRAVE, // ranks still wait in it and it is small, or some took it for the last one
    MISMATCH_FATAL, // ranks wait in a collective whose members differ in the call or the root
};

// Looks for a collective of `comm` at which the members disagree, and that explains why some of
// them wait. If there is one, it fills `cause`, and adds those ranks to `*held`.
enum mismatch collective_mismatch_find(const struct report *report, uint64_t comm,
                                       struct cause *cause, rankset **held);

// Looks for two members that disagree on the bytes that go from one to the other.
bool peer_amounts_compare(const struct report *report, uint64_t comm, uint64_t number,
                          struct cause *cause);

// Where one side has made more collectives from some line than the other, all later ones have been
// paired with the wrong partners. Adds claims on the first such line, if there is one.
void divergence_explain(const struct report *report, uint64_t comm, const rankset *one_side,
                        const rankset *other_side, struct cause *cause);
