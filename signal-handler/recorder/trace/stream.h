// Writing one thread's events into the rank's struct trace_shm. The application may overwrite that,
// so every pointer and count that is written through is kept here instead.
#pragma once

#include "common/clock.h"
#include "signal-handler/recorder/thread_record.h"
#include "signal-handler/shm/trace_shm.h"

#pragma GCC visibility push(hidden)

struct trace_stream {
    uint64_t *first, *next, *end; // in its chunk, which has room for a RAW_GAP beyond `end`
    struct trace_chunk *chunk;    // NULL if it has none
    struct traced_thread *shared;
    bool is_polling, is_dropping;
    uint64_t freed_seen; // when it last found no chunk
    void *room;          // for long lists of requests
    size_t room_size;
} __attribute__((aligned(64)));
// Under the indices of the thread records. The last is for threads without one, and drops all.
extern struct trace_stream trace_streams[MPI_THREAD_LIMIT + 1];

// Makes the memory and hands it to the agent. Without it, all events are dropped.
void trace_streams_start(const struct recorder_host *host);

static ALWAYS_INLINE struct trace_stream *trace_stream_of(const struct thread_record *thread) {
    size_t offset = (uintptr_t)thread - (uintptr_t)recorder.shm->threads;
    if (LIKELY(!offset))
        return trace_streams;
    return &trace_streams[offset < sizeof recorder.shm->threads ? offset / sizeof *thread
                                                                : MPI_THREAD_LIMIT];
}

// Returns false if the event is to be dropped.
RARE bool trace_next_chunk(struct trace_stream *stream, enum raw_kind kind);
// Drops the rest of the call.
RARE void trace_drop(struct trace_stream *stream);
// At least `size` bytes, which hold until the next call. NULL if there is no memory.
RARE void *trace_room(struct trace_stream *stream, size_t size);

static ALWAYS_INLINE void trace_put(struct trace_stream *stream, enum raw_kind kind, uint64_t value,
                                    const uint64_t *rest, size_t rest_count) {
    if (!LIKELY((size_t)(stream->end - stream->next) > rest_count) &&
        !trace_next_chunk(stream, kind))
        return;
    uint64_t *next = stream->next;
    struct trace_chunk *chunk = stream->chunk;
    *next++ = raw_head(kind, value);
#pragma GCC unroll 8
    for (size_t i = 0; i < rest_count; i++)
        *next++ = rest[i];
    stream->next = next;
    atomic_store_explicit(&chunk->used, next - stream->first, memory_order_release);
}

#define TRACE_PUT(stream, kind, value, ...) \
    trace_put(stream, kind, value, (const uint64_t[]){__VA_ARGS__}, \
              sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static ALWAYS_INLINE void trace_mark(struct trace_stream *stream, enum raw_kind kind,
                                     uint64_t value) {
    trace_put(stream, kind, value, NULL, 0);
}

// Adds a test or probe that has found nothing to the thread's run of those.
void trace_poll(struct trace_stream *stream, uint64_t key, nanos entered, nanos left);
void trace_end_polls(struct trace_stream *stream);

// A call is counted after its event, so the writer never finds one counted that is yet to come.
static ALWAYS_INLINE void trace_enter(struct trace_stream *stream, uint64_t key, nanos time) {
    if (!LIKELY(!stream->is_polling))
        trace_end_polls(stream);
    TRACE_PUT(stream, RAW_ENTER, key, time);
    // The writer's processor has read those lines last.
    __builtin_prefetch((const void *)((uintptr_t)stream->next + 256), 1);
    order_stores();
    stream->shared->calls++;
}

#pragma GCC visibility pop
