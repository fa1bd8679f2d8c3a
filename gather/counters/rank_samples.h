// In which functions a rank's events happen, from samples of those events in all of its threads.
#pragma once

#include "gather/counters/thread_sampler.h"
#include "gather/inspect/address_space.h"

struct rank_samples {
    pid_t pid;
    const struct event_code *codes[EVENT_LIMIT]; // NULL for one that is left out
    size_t count;

    ARRAY(struct function_samples {
        const char *function;
        size_t event;
        uint64_t samples, amount; // that is not scaled
    })
    functions;
    int failures[EVENT_LIMIT]; // the errno of some thread that could not be sampled

    struct hash_index by_function;
    ARRAY(struct thread_sampler) threads;
    struct event_reading of_ended[EVENT_LIMIT];
    struct address_space space;
    bool knows_threads, knows_code;
};

// The caller sets the first three members, and the rest to 0. The first call starts the sampling,
// and each further one takes in what the kernel has written.
void rank_samples_update(struct rank_samples *samples);
// For how much of the time an event's samplers were running; `value` is not set.
struct event_reading rank_samples_times(const struct rank_samples *samples, size_t event);
void rank_samples_release(struct rank_samples *samples);
