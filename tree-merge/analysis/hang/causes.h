// The ways of explaining a hang. Each adds the causes that it finds to the report.
#pragma once

#include "tree-merge/analysis/equivalence_class.h"
#include "tree-merge/analysis/hang/wait_graph.h"

#define UNSETTLED "the ranks have not stood still for long"
#define MEANT_FOR_LATER "the message that nearly matches may be meant for a later receive"
#define UNSURE "the records leave open what some ranks wait for"

struct inquiry {
    struct report *report;
    struct wait_graph graph;
    class_list classes;
    uint32_t *class_of; // by rank: an index in `classes`, plus 1
    rankset *settled;   // ranks that have stood still for long enough to prove something
    rankset *halted;    // ranks that cannot run
    rankset *explained; // ranks that the causes so far hold up directly
    rankset *mentioned; // and those whose waits they describe
};

// Members of a communicator have made different collectives at the same point, or two at once.
void find_collective_errors(struct inquiry *inquiry);
// The threads or child processes of a rank wait for each other.
void find_inner_deadlocks(struct inquiry *inquiry);
// Ranks wait for each other.
void find_deadlocks(struct inquiry *inquiry);
// Ranks wait for ones that have finalized MPI.
void find_finished(struct inquiry *inquiry);
// Ranks wait in calls that they have made wrongly.
void find_misuses(struct inquiry *inquiry);
// A message has its receive, and does not arrive.
void find_undelivered(struct inquiry *inquiry);
// Ranks that others wait for, and that are outside MPI.
void find_late(struct inquiry *inquiry);
// Ranks wait for processes that they have spawned, and that do not get through MPI_Init.
void find_spawned(struct inquiry *inquiry);
// Ranks in MPI that others wait for, and whom no rank is known to hold up.
void find_unexplained(struct inquiry *inquiry);

// These go by the ranks' states and stacks alone. Each returns whether it has found anything.
bool find_halted(struct inquiry *inquiry);
// This one is for ranks that wait outside MPI, as PyTorch's do. If a cause is known already, it
// only adds who waits.
bool find_absentees(struct inquiry *inquiry);
bool find_moving(struct inquiry *inquiry);
bool find_silent(struct inquiry *inquiry);
void find_in_stacks(struct inquiry *inquiry);
rankset *halted_ranks(const struct report *report);

// Adds ranks' exceptions and garbage collections to the causes that have been found, and blames
// an exception where it explains one.
void explain_by_python(struct inquiry *inquiry);

// For the finders.

// The pointer holds until the next cause is added.
struct cause *inquiry_add_cause(struct inquiry *inquiry, enum cause_kind kind);
// The class of a rank's stack, or NULL.
const struct equivalence_class *inquiry_class(const struct inquiry *inquiry, uint32_t rank);
// Sets the call of a claim about a rank that waits in `record`. The stack has the user's own line
// where the record has only that of a library or an interpreter.
void claim_set_wait(const struct inquiry *inquiry, struct claim *claim, uint32_t rank,
                    const struct comm_record *record);

// Claims the waits of `ranks`, each by an edge that leads to a node with the number `set` in
// `sets`. Returns whether one of the ranks is sure to need such an edge.
bool claim_waits(struct inquiry *inquiry, struct cause *cause, const rankset *ranks,
                 const uint32_t *sets, uint32_t set);
// The same for all ranks that wait for the cause's suspects.
bool claim_waiters(struct inquiry *inquiry, struct cause *cause);
// Claims where the ranks outside `except` are.
void claim_places(const struct inquiry *inquiry, struct cause *cause, const rankset *except);
// Claims what ranks that are not in MPI do.
void claim_outside(const struct inquiry *inquiry, struct cause *cause, const rankset *ranks);
// A claim that is told by the report's os_waits[chain]. It takes over `ranks`.
struct claim os_wait_claim(const struct report *report, enum claim_kind kind, size_t chain,
                           rankset *ranks);
// Claims what some of `*ranks` wait for outside MPI, and takes those out of the set.
void claim_os_waits(const struct report *report, struct cause *cause, rankset **ranks);
// Claims that another thread of one of the ranks waits for a lock. Returns whether one does.
bool claim_locked_out_threads(const struct report *report, struct cause *cause,
                              const rankset *ranks);

// For a rank whose wait has no counterpart: claims the message or the request that was probably
// meant to be it.
struct near_miss {
    bool is_found;
    uint32_t accomplice; // the other rank that may have made the slip, or else the one that waits
    const char *doubt;   // NULL if the slip is plain
};
struct near_miss near_miss_claim(const struct inquiry *inquiry, uint32_t rank,
                                 const struct edge *edge, struct cause *cause);
// The same without the search of all records, which is quick enough for each rank of a large knot.
bool near_miss_is_close(const struct wait_graph *graph, uint32_t rank, const struct edge *edge);
