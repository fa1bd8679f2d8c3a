#include "signal-handler/recorder/trace/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// A poll that comes later than this after the last one begins a new run. So a loop that also
// computes shows as that, and no loop makes more than 10,000 events a second.
#define POLL_PAUSE (MILLISECOND / 10)

struct trace_stream trace_streams[MPI_THREAD_LIMIT + 1];
static struct trace_shm *shm;

// Growing a memfd past `ulimit -f` would raise SIGXFSZ.
static bool may_make_file(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= sizeof *shm;
}

// Between guard pages, like the rest of the shared memory.
static struct trace_shm *map_guarded(int file) {
    size_t guard = getpagesize(), size = guard + sizeof *shm + guard;
    char *reserved = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED)
        return NULL;
    if (mmap(reserved + guard, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
             0) == MAP_FAILED) {
        munmap(reserved, size);
        return NULL;
    }
    madvise(reserved, size, MADV_DONTDUMP);
    return (struct trace_shm *)(reserved + guard);
}

// A library such as libfaketime may give the rank another time than its agent has.
static nanos faked_lead(void) {
    struct timespec real = {0};
    nanos before = clock_now();
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &real);
    nanos time = real.tv_sec * SECOND + real.tv_nsec, after = clock_now();
    return time < before || time > after ? after - time : 0;
}

void trace_streams_start(const struct recorder_host *host) {
    static struct traced_thread unread;
    int file = may_make_file() ? memfd_create("atp-trace", MFD_CLOEXEC) : -1;
    shm = file >= 0 && ftruncate(file, sizeof *shm) == 0 ? map_guarded(file) : NULL;
    for (size_t i = 0; i <= MPI_THREAD_LIMIT; i++)
        trace_streams[i].shared = shm && i < MPI_THREAD_LIMIT ? &shm->threads[i] : &unread;
    if (shm) {
        shm->ahead = faked_lead();
        shm->started = clock_now();
        host->share_trace(file);
    }
    if (file >= 0)
        close(file);
}

static void give_up_chunk(struct trace_stream *stream) {
    if (stream->chunk)
        atomic_store_explicit(&stream->chunk->state, CHUNK_FULL, memory_order_release);
    stream->chunk = NULL;
    stream->first = stream->next = stream->end = NULL;
}

void trace_drop(struct trace_stream *stream) {
    if (stream->chunk) {
        *stream->next++ = raw_head(RAW_GAP, 0);
        atomic_store_explicit(&stream->chunk->used, stream->next - stream->first,
                              memory_order_release);
    }
    give_up_chunk(stream);
    stream->is_dropping = true;
}

// The lowest, so that a rank whose writer keeps up touches few pages.
static struct trace_chunk *claim_chunk(void) {
    for (struct trace_chunk *chunk = shm->chunks; chunk < shm->chunks + TRACE_CHUNK_COUNT; chunk++)
        if (chunk->state == CHUNK_FREE &&
            atomic_compare_exchange_strong(&chunk->state, &(uint32_t){CHUNK_FREE}, CHUNK_CLAIMED))
            return chunk;
    return NULL;
}

static void open_chunk(struct trace_stream *stream, struct trace_chunk *chunk) {
    chunk->used = 0;
    chunk->thread = stream - trace_streams;
    chunk->number = ++shm->taken;
    chunk->state = CHUNK_OPEN;
    stream->chunk = chunk;
    stream->first = stream->next = shm->words[chunk - shm->chunks];
    stream->end = stream->first + TRACE_CHUNK_WORDS - raw_words(RAW_GAP);
}

bool trace_next_chunk(struct trace_stream *stream, enum raw_kind kind) {
    bool begins_call = kind == RAW_ENTER || kind == RAW_POLLS;
    if (!shm)
        return false;
    if (stream == &trace_streams[MPI_THREAD_LIMIT]) {
        shm->unrecorded += begins_call;
        return false;
    }
    uint64_t freed = shm->freed;
    if (stream->is_dropping && (!begins_call || freed == stream->freed_seen))
        return false;
    struct trace_chunk *chunk = claim_chunk();
    if (!chunk) {
        stream->freed_seen = freed;
        trace_drop(stream);
        return false;
    }
    give_up_chunk(stream);
    open_chunk(stream, chunk);
    if (stream->is_dropping) // it may have had no chunk to note that in
        *stream->next++ = raw_head(RAW_GAP, 0);
    stream->is_dropping = false;
    stream->freed_seen = UINT64_MAX;
    return true;
}

void *trace_room(struct trace_stream *stream, size_t size) {
    if (stream == &trace_streams[MPI_THREAD_LIMIT]) // which threads share
        return NULL;
    if (size > stream->room_size) {
        int saved = errno;
        free(stream->room);
        stream->room = malloc(2 * size);
        stream->room_size = stream->room ? 2 * size : 0;
        errno = saved;
    }
    return stream->room;
}

void trace_end_polls(struct trace_stream *stream) {
    volatile struct poll_run *run = &stream->shared->polls;
    TRACE_PUT(stream, RAW_POLLS, raw_value(run->head), run->start, run->end, run->count,
              run->time_inside);
    order_stores();
    run->start = 0;
    stream->is_polling = false;
}

void trace_poll(struct trace_stream *stream, uint64_t key, nanos entered, nanos left) {
    volatile struct poll_run *run = &stream->shared->polls;
    if (stream->is_polling && entered - run->end > POLL_PAUSE)
        trace_end_polls(stream);
    if (!stream->is_polling) {
        order_stores();
        run->head = raw_head(RAW_POLLS, key);
        run->count = run->time_inside = 0;
    }
    run->end = left;
    run->count++;
    run->time_inside += left - entered;
    order_stores();
    if (!stream->is_polling)
        run->start = entered;
    stream->is_polling = true;
    order_stores();
    stream->shared->calls++;
}
