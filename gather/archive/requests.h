// Following a rank's requests from the call that made each to the one that completed it, perhaps
// in another thread. Only the handle connects them, and MPI uses a handle again at once.
#pragma once

#include "gather/archive/trace.h"

enum use_kind {
    USE_MAKE,    // `event` has begun the operation
    USE_PREPARE, // `event` describes a persistent one, and stays omitted
    USE_START,   // `event` is to become its beginning
    USE_END,     // `event` has the status, and is to become its completion
    USE_FREE,
    USE_GAP, // from now on, any request may have ended unseen
};

struct handle_use {
    // A handle is made when its call returns, and may be given up as soon as a call is entered.
    nanos time;
    uint64_t handle;
    uint64_t bytes; // that a collective receives
    struct event_ref event;
    uint8_t kind;
    uint8_t begins_as; // the event_kind with which the operation begins
};
typedef ARRAY(struct handle_use) use_list;

// The completion of the operation that `begin` has begun. `status` is the event as it was read.
struct event request_completion(const struct job_trace *trace, struct event_ref begin,
                                uint64_t collective_bytes, struct event status);

// Applies the uses of one rank. They are in order unless it `has_threads`.
void requests_follow(struct job_trace *trace, use_list *uses, bool has_threads);
