// A trace in memory: for each thread of each rank, its MPI calls in order of time. Times count from
// the trace's start, and strings are interned.
#pragma once

#include "common/clock.h"
#include "common/subprocess.h"
#include "tree-merge/rankset/rankset.h"

// What a timeline tells apart.
enum region_kind {
    REGION_SEND,
    REGION_RECEIVE,
    REGION_WAIT,
    REGION_COLLECTIVE,
    REGION_OTHER,
    REGION_UNKNOWN, // not a call, but a stretch of which the trace knows nothing
    REGION_KIND_COUNT
};

// An MPI function, as called from one place.
struct trace_region {
    const char *name;
    const char *caller, *file; // may be NULL
    uint32_t line;
    enum region_kind kind;
};
// Every trace starts with these regions, which are of REGION_UNKNOWN.
enum { NOT_RECORDED, NOT_READABLE, FIRST_CALL_REGION };

enum message_kind {
    MESSAGE_SENT,
    MESSAGE_RECEIVED,
    COLLECTIVE_JOINED,
    COLLECTIVE_SENT,
    COLLECTIVE_RECEIVED,
    // What else is known of a call is kept among its messages.
    NOTE_POLLS,
    NOTE_UNFINISHED,
};
enum { NO_PEER = RANK_LIMIT };

struct trace_message {
    union {
        uint64_t bytes;
        nanos time_in_polls;
    };
    uint32_t peer : 28; // a world rank; of a collective, its root
    uint32_t kind : 4;
    union {
        uint32_t tag;
        uint32_t polls;
        uint32_t communicator; // of a collective; an index, which may be out of range
    };
};

enum { REGION_LIMIT = 1 << 24, ALL_OUTSIDE = 256 };

// A run of polls that found nothing is one call, of which a part is spent outside MPI.
struct trace_call {
    nanos start, end;
    uint32_t region : 24;
    uint32_t outside : 8;   // that part, out of ALL_OUTSIDE
    uint32_t first_message; // its messages go up to the next call's
};

// How much of a span within the call counts as time in MPI.
static inline double call_time(const struct trace_call *call, nanos span) {
    return (double)span * (ALL_OUTSIDE - call->outside) / ALL_OUTSIDE;
}

struct kind_times {
    double of[REGION_KIND_COUNT]; // nanoseconds
};

// One thread. Its calls do not overlap.
struct lane {
    uint64_t location; // in the archive
    uint32_t rank, thread;
    const char *host; // may be NULL
    const struct trace_call *calls;
    const struct trace_message *messages;
    size_t call_count, message_count;
    struct kind_times *blocks; // see lane_index
};

struct trace {
    nanos length; // at least 1
    ARRAY(struct trace_region) regions;
    ARRAY(const char *) communicators; // their names, which may be NULL
    ARRAY(struct lane) lanes;          // by rank and thread; at least one
    const char *damage;                // a sentence on the lanes that are not whole, or NULL

    // What the lanes point into.
    ARRAY(struct buffer) storage;
    struct trace_call unreadable;
};

// The lanes of these ranks. If there are none, or for NULL, all lanes. The caller frees the items.
typedef ARRAY(const struct lane *) lane_list;
lane_list trace_choose_lanes(const struct trace *trace, const rankset *ranks);

// The ranks that spend the least and the most of some time in MPI, by their first threads. A mean
// of many ranks would hide them.
struct extreme {
    size_t lane; // in the list
    double share;
};
struct extremes {
    struct extreme least, most;
};
struct extremes trace_find_extremes(const struct trace *trace, lane_list lanes, nanos from,
                                    nanos to);

// Sums the calls in blocks, so that lane_add_times need not visit each.
void lane_index(const struct trace *trace, struct lane *lane);
// The first call that ends after `time`, or the number of calls.
size_t lane_find(const struct lane *lane, nanos time);
const struct trace_message *lane_messages(const struct lane *lane, const struct trace_call *call,
                                          size_t *count);

// Equal intervals, one after the other.
struct time_grid {
    nanos from, step;
    size_t count;
};
// Adds to each of the grid's cells the time that the lane spends there in each kind of call.
void lane_add_times(const struct trace *trace, const struct lane *lane, struct time_grid grid,
                    struct kind_times *cells);

struct lane_stretch {
    const struct trace_call *longest; // the one that fills most of it; NULL if there is no call
    size_t calls;
    double busy; // the nanoseconds in them
};
struct lane_stretch lane_survey(const struct lane *lane, nanos from, nanos to);
