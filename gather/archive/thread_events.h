// Reading one thread's raw events. The rank may have overwritten them, so nothing is taken on
// trust: whatever comes in, the location gets whole calls, at times that do not go back.
#pragma once

#include "gather/archive/regions.h"
#include "gather/archive/requests.h"

// The caller sets the first six.
struct thread_reader {
    struct job_trace *trace;
    struct site_table *sites;
    use_list *uses;
    uint32_t location;
    uint32_t first_request; // above all of the rank's earlier threads
    nanos ahead;            // the rank's clock, of its host's

    nanos time;
    bool is_dropping;
    nanos polls_began; // the last run of them
    struct open_call {
        bool is_open;
        unsigned call;
        size_t first_event, first_use;
        size_t first_late;            // event that takes the time at which the call returns, or 0
        uint32_t operation;           // the event that a handle would be for, or NONE
        struct collective collective; // its `number` is 0 if there is none
        uint32_t begin;               // of that
        uint64_t received;            // in that
        bool ends_at_once;            // though it is non-blocking
    } open;
};

void thread_reader_add(struct thread_reader *reader, const uint64_t *words, size_t count);
// Events are missing here.
void thread_reader_skip(struct thread_reader *reader);
void thread_reader_finish(struct thread_reader *reader);
