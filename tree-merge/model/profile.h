// What a profile has besides the weights in the tree. A function's extremes over ranks cannot be
// had from those of its nodes, so each host also adds up its ranks by function, line and so on.
#pragma once

#include "common/clock.h"
#include "common/memory.h"
#include "tree-merge/model/tree.h"
#include "tree-merge/model/weight.h"

enum measure_kind {
    // The weight counts samples.
    MEASURE_AREA,     // all of one area
    MEASURE_FUNCTION, // `name`, without what it calls; MPI and libc count as one call each
    MEASURE_LINE,     // `place` in the user's code, with the call `name` that it makes, if any
    // The weight is in nanoseconds.
    MEASURE_CALL,     // of MPI: `name` at `place`, `count` times
    MEASURE_INSTANCE, // collective `number` of `comm`, which has `count` members
    // The weight is in KiB, at the end of part `number` of MEMORY_POINTS of the time.
    MEASURE_RESIDENT,
    MEASURE_VIRTUAL,
    // The weight counts samples of busy threads besides each rank's lead thread.
    MEASURE_THREAD, // in the function `name`
    // The weight is in nanoseconds.
    MEASURE_WORK,     // outside MPI, and not waiting for a CPU
    MEASURE_LOSS,     // lost to `loss`, in the call or function `name` at `place`
    MEASURE_CROWDING, // by which waiting for a CPU has held a rank back; `name` says why
    MEASURE_KIND_COUNT
};
// Whose code a sample was in.
enum area { AREA_USER, AREA_MPI, AREA_OTHER, AREA_COUNT };
const char *measure_kind_name(enum measure_kind kind);
const char *area_name(enum area area);

// The ways to lose time. The first three are waiting in MPI. Idle threads count as their share of
// the rank's threads. The last two have no measures, since they follow from the others.
enum loss {
    LOSS_LATE_SENDER,
    LOSS_LATE_RECEIVER,
    LOSS_LAST_RANK,
    LOSS_CPU,
    LOSS_SERIAL,
    LOSS_IDLE_THREADS,
    LOSS_START,
    LOSS_MPI,
    LOSS_COUNT
};
const char *loss_name(enum loss loss);

// How one rank has spent a profile.
enum { WAITED_PEER_LIMIT = 8 };
struct rank_time {
    nanos work, waited; // see MEASURE_WORK; and in MPI, for any rank
    nanos untimed;      // in MPI, but not seen by the recorder, so perhaps waiting too
    bool is_timed;      // `work` comes from the recorder's clock, and not from samples
    struct waited_peer {
        uint32_t rank;
        nanos time; // a part of `waited`; 0 in unused entries
    } peers[WAITED_PEER_LIMIT];
};

// Class 0 is for no data, and class N for messages of up to 16^N bytes; the last has no bound.
enum { SIZE_CLASSES = 8, MEMORY_POINTS = 16 };

// One total of a profile, over all ranks.
struct measure {
    enum measure_kind kind;
    enum area area;
    enum loss loss;
    const char *name, *place; // interned
    uint64_t comm, number;

    struct weight weight;
    uint64_t count, bytes, sizes[SIZE_CLASSES];
};

struct profile {
    nanos duration, interval; // a sample stands for `interval`
    // How many times the ranks were sampled, on the host where that was fewest; 0 if unknown. A
    // reading that comes late counts as one sample for each interval since the last.
    uint64_t looks;
    ARRAY(struct measure) measures;
};

// What a function is called in a measure. Interned.
const char *measure_name(const struct frame *frame);

// The line that a stack counts for, without its weight. It has no `place` if the stack has no user
// code. Its function is the same without the place.
struct measure measure_of_stack(const struct tree *tree, node_id end);

// Sorts the measures by kind and joins equal ones. With `one_rank` they are that rank's, and their
// amounts add up before they count as its weight.
void profile_tidy(struct profile *profile, bool one_rank);
void profile_append(struct profile *profile, const struct profile *other);

// The measures of one kind, heaviest first. The caller frees the items.
typedef ARRAY(const struct measure *) measure_list;
measure_list profile_ranking(const struct profile *profile, enum measure_kind kind);

// Whether a function of that name starts MPI, or ends it.
bool measure_starts_mpi(const struct measure *measure);
bool measure_ends_mpi(const struct measure *measure);

// All samples of all ranks.
uint64_t profile_samples(const struct profile *profile);
// The time that so many samples stand for: "1.5 s".
struct short_string profile_time_phrase(const struct profile *profile, double samples);
