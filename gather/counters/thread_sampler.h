// Samples of one thread's events, through a ring that the kernel fills. The kernel does not share a
// ring with the threads that this one starts, so each thread needs its own.
#pragma once

#include "common/clock.h"
#include "gather/counters/perf_event.h"

struct thread_sampler {
    pid_t tid;
    int watcher;
    struct perf_event_mmap_page *ring; // NULL if the thread is not sampled
    struct event_sampler {
        int descriptor, failure; // that is an errno
        uint64_t id, period;
        uint32_t recent; // samples since `window_start`
    } events[EVENT_LIMIT];
    size_t count;
    nanos window_start;
};

// Events whose code is NULL are left out. Close it even if all have a `failure`.
void thread_sampler_open(struct thread_sampler *sampler, pid_t tid,
                         const struct event_code *const *codes, size_t count);
void thread_sampler_close(struct thread_sampler *sampler);

struct thread_news {
    enum {
        NEWS_SAMPLE,
        NEWS_THREAD, // it has started one
        NEWS_CODE,   // it has mapped some
        NEWS_LOST,   // the ring was full
        NEWS_END,
    } kind;
    size_t event;
    uint64_t address, amount; // a sample stands for that many events
};
// Takes the next entry from the ring. Returns false if there is none.
bool thread_sampler_next(struct thread_sampler *sampler, struct thread_news *news);
// Makes the samples of frequent events rarer. Call it when the ring is empty.
void thread_sampler_adapt(struct thread_sampler *sampler, nanos now);
