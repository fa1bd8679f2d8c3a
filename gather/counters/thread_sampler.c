#include "gather/counters/thread_sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RING_BYTES = 64 << 10 }; // 1,600 samples
#define WINDOW (100 * MILLISECOND)
enum { MOST_PER_WINDOW = 200 };

static size_t ring_size(void) {
    return MAX((size_t)RING_BYTES, (size_t)getpagesize());
}

void thread_sampler_open(struct thread_sampler *sampler, pid_t tid,
                         const struct event_code *const *codes, size_t count) {
    *sampler = (struct thread_sampler){.tid = tid, .count = count, .window_start = clock_now()};
    sampler->watcher = perf_event_open_watcher(tid);
    void *ring = sampler->watcher < 0
                     ? MAP_FAILED
                     : mmap(NULL, getpagesize() + ring_size(), PROT_READ | PROT_WRITE, MAP_SHARED,
                            sampler->watcher, 0);
    int failure = sampler->watcher >= 0 && errno == EPERM ? ENOMEM : errno;
    sampler->ring = ring == MAP_FAILED ? NULL : ring;
    for (size_t i = 0; i < count; i++) {
        struct event_sampler *event = &sampler->events[i];
        event->descriptor = -1;
        if (codes[i] && sampler->ring) {
            event->period = perf_event_first_period(codes[i]);
            event->descriptor =
                perf_event_open_sampler(codes[i], tid, event->period, sampler->watcher, &event->id);
            failure = errno;
        }
        event->failure = codes[i] && event->descriptor < 0 ? failure : 0;
    }
}

void thread_sampler_close(struct thread_sampler *sampler) {
    for (size_t i = 0; i < sampler->count; i++)
        descriptor_release(&sampler->events[i].descriptor);
    if (sampler->ring)
        munmap(TAKE(sampler->ring), getpagesize() + ring_size());
    descriptor_release(&sampler->watcher);
}

// Records are whole words, so none of those wraps around the end.
static uint64_t word_at(const struct thread_sampler *sampler, uint64_t position) {
    uint64_t word;
    memcpy(&word, (char *)sampler->ring + getpagesize() + position % ring_size(), sizeof word);
    return word;
}

// After the header come the id, the length of the call chain, and the chain.
static bool read_sample(struct thread_sampler *sampler, uint64_t start, size_t size,
                        struct thread_news *news) {
    uint64_t id = word_at(sampler, start + 8), last = word_at(sampler, start + size - 8);
    bool has_address = word_at(sampler, start + 16) && last < (uint64_t)PERF_CONTEXT_MAX;
    for (size_t i = 0; i < sampler->count; i++) {
        struct event_sampler *event = &sampler->events[i];
        if (event->descriptor >= 0 && event->id == id) {
            event->recent++;
            *news = (struct thread_news){NEWS_SAMPLE, i, last, event->period};
            return has_address;
        }
    }
    return false;
}

static bool read_record(struct thread_sampler *sampler, uint64_t start,
                        struct perf_event_header header, struct thread_news *news) {
    static const struct {
        uint32_t type;
        struct thread_news news;
    } others[] = {{PERF_RECORD_FORK, {NEWS_THREAD}},
                  {PERF_RECORD_MMAP, {NEWS_CODE}},
                  {PERF_RECORD_LOST, {NEWS_LOST}},
                  {PERF_RECORD_EXIT, {NEWS_END}}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i].type == header.type) {
            *news = others[i].news;
            return true;
        }
    return header.type == PERF_RECORD_SAMPLE && read_sample(sampler, start, header.size, news);
}

bool thread_sampler_next(struct thread_sampler *sampler, struct thread_news *news) {
    struct perf_event_mmap_page *ring = sampler->ring;
    bool found = false;
    while (ring && !found &&
           ring->data_tail < __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE)) {
        uint64_t start = ring->data_tail, word = word_at(sampler, start);
        struct perf_event_header header;
        memcpy(&header, &word, sizeof header);
        found = read_record(sampler, start, header, news);
        __atomic_store_n(&ring->data_tail, start + MAX(header.size, sizeof header),
                         __ATOMIC_RELEASE);
    }
    return found;
}

void thread_sampler_adapt(struct thread_sampler *sampler, nanos now) {
    nanos span = now - sampler->window_start;
    if (span < WINDOW)
        return;
    for (struct event_sampler *event = sampler->events; event < sampler->events + sampler->count;
         event++) {
        uint64_t excess = event->recent * WINDOW / span / MOST_PER_WINDOW;
        uint64_t period = event->period * (excess + 1) | 1;
        if (excess && perf_event_set_period(event->descriptor, period))
            event->period = period;
        event->recent = 0;
    }
    sampler->window_start = now;
}
