#include "tests/bench/simulation/events.h"

#define TIME_SLICE MILLISECOND

nanos queue_serve(struct queue *queue, nanos now, double seconds) {
    return queue->free_at = MAX(queue->free_at, now) + from_seconds(seconds);
}

void timeline_init(struct timeline *timeline, const struct site *site) {
    *timeline = (struct timeline){.site = site, .now = SECOND};
    while ((double)timeline->cores.count < site->cores)
        ARRAY_ADD(timeline->cores)->free_at = 0;
}

void timeline_release(struct timeline *timeline) {
    free(timeline->heap.items);
    free(timeline->cores.items);
    free(timeline->operations.items);
}

static bool is_earlier(const struct timed_event *a, const struct timed_event *b) {
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void push(struct timeline *timeline, nanos time, struct event event) {
    struct timed_event added = {time, timeline->scheduled++, event};
    size_t at = timeline->heap.count;
    *ARRAY_ADD(timeline->heap) = added;
    struct timed_event *heap = timeline->heap.items;
    for (; at > 0 && is_earlier(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static struct timed_event pop(struct timeline *timeline) {
    struct timed_event *heap = timeline->heap.items;
    size_t count = --timeline->heap.count, at = 0;
    struct timed_event first = heap[0], last = heap[count];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_earlier(&heap[child + 1], &heap[child]);
        if (!is_earlier(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

void timeline_add(struct timeline *timeline, struct event event) {
    push(timeline, timeline->now + MAX(event.delay, 0), event);
}

static void operate(struct timeline *timeline, struct event event) {
    const struct site *site = timeline->site;
    *ARRAY_ADD(timeline->operations) = timeline->now;
    event.operations--;
    push(timeline,
         queue_serve(&timeline->file_server, timeline->now, 1 / site->file_capacity) +
             from_seconds(site->file_latency),
         event);
}

// Shared cores are given out round robin.
static void compute(struct timeline *timeline, struct event event) {
    struct queue own = {0}, *core = timeline->cores.count ? timeline->cores.items : &own;
    ARRAY_EACH (other, timeline->cores)
        core = other->free_at < core->free_at ? other : core;
    nanos slice = core == &own ? event.cpu : MIN(event.cpu, TIME_SLICE);
    event.cpu -= slice;
    push(timeline, queue_serve(core, timeline->now, (double)slice / SECOND), event);
}

bool timeline_advance(struct timeline *timeline) {
    if (!timeline->heap.count)
        return false;
    struct timed_event next = pop(timeline);
    timeline->now = next.time;
    if (next.event.operations)
        operate(timeline, next.event);
    else if (next.event.cpu > 0)
        compute(timeline, next.event);
    else if (next.event.act)
        next.event.act(next.event.subject);
    return true;
}

double timeline_peak_load(const struct timeline *timeline, nanos window) {
    const nanos *times = timeline->operations.items;
    size_t most = 0;
    for (size_t first = 0, last = 0; last < timeline->operations.count; last++) {
        while (times[first] <= times[last] - window)
            first++;
        most = MAX(most, last - first + 1);
    }
    return (double)most * SECOND / (double)window;
}
