// What a profile has besides the weights in the tree. A function's extremes over ranks cannot be
// had from those of its nodes, so each host also adds up its ranks by function, line and so on.
#pragma once

#include "common/clock.h"
#include "common/memory.h"
#include "tree-merge/model/tree.h"
#include "tree-merge/model/weight.h"
#include <stdbool.h>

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
    MEASURE_KIND_COUNT
};
// Whose code a sample was in.
enum area { AREA_USER, AREA_MPI, AREA_OTHER, AREA_COUNT };
const char *measure_kind_name(enum measure_kind kind);
const char *area_name(enum area area);

// Class 0 is for no data, and class N for messages of up to 16^N bytes; the last has no bound.
enum { SIZE_CLASSES = 8, MEMORY_POINTS = 16 };

// One total of a profile, over all ranks.
struct measure {
    enum measure_kind kind;
    enum area area;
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

// All samples of all ranks.
uint64_t profile_samples(const struct profile *profile);
// The time that so many samples stand for: "1.5 s".
struct short_string profile_time_phrase(const struct profile *profile, double samples);
