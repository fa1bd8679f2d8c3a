// The memory in which a traced rank leaves its events for its host's trace writer. Each thread
// fills one chunk at a time. The writer copies what is new in each, and frees those that are full.
// A rank that finds none free drops its events, and never waits.
#pragma once

#include "signal-handler/shm/recorder_shm.h"

// An event is one or more words. The first has the kind in its low bits, and a value above them.
// Ranks are those of the world, a `comm` is its id, and an envelope is trace_envelope().
enum raw_kind {
    RAW_ENTER = 1, // call_key(); the time
    RAW_LEAVE,     // the time
    RAW_POLLS,     // as struct poll_run. One with the start of an earlier one replaces that
    RAW_GAP,       // events were dropped here, up to the next call
    // These lie within a call.
    RAW_SEND,       // bytes; comm; envelope
    RAW_POST,       // the same for a receive that is not complete yet
    RAW_RECEIVE,    // and for one that is
    RAW_COLLECTIVE, // bytes sent; comm; the root's envelope; bytes received; its number
    RAW_REQUEST,    // the handle for the operation before it, or 0 if that is complete already
    RAW_PERSISTENT, // the handle for the operation before it, which has not begun
    RAW_START,      // a handle
    RAW_FREE,       // a handle
    RAW_COMPLETE,   // a handle; bytes, or RAW_CANCELLED; the envelope as its status has it
    RAW_COMM,       // none; comm; an envelope of the own rank in it and its side; its name
    RAW_FAILED,     // the call has returned an error
};
enum { RAW_KIND_BITS = 4, RAW_NAME_WORDS = 5, RAW_WORD_LIMIT = 3 + RAW_NAME_WORDS };
#define RAW_CANCELLED UINT64_MAX

static inline uint64_t raw_head(enum raw_kind kind, uint64_t value) {
    return value << RAW_KIND_BITS | kind;
}

static inline enum raw_kind raw_kind(uint64_t head) {
    return head % (1 << RAW_KIND_BITS);
}

static inline uint64_t raw_value(uint64_t head) {
    return head >> RAW_KIND_BITS;
}

// 0 for what is no kind.
static inline size_t raw_words(enum raw_kind kind) {
    static const uint8_t words[1 << RAW_KIND_BITS] = {
        [RAW_ENTER] = 2,    [RAW_LEAVE] = 1,      [RAW_POLLS] = 5,
        [RAW_GAP] = 1,      [RAW_SEND] = 3,       [RAW_POST] = 3,
        [RAW_RECEIVE] = 3,  [RAW_COLLECTIVE] = 5, [RAW_REQUEST] = 1,
        [RAW_START] = 1,    [RAW_PERSISTENT] = 1, [RAW_FREE] = 1,
        [RAW_COMPLETE] = 3, [RAW_FAILED] = 1,     [RAW_COMM] = RAW_WORD_LIMIT};
    return words[kind];
}

static inline uint64_t trace_envelope(int32_t rank, int32_t tag) {
    return (uint64_t)(uint32_t)tag << 32 | (uint32_t)rank;
}

// The recorder has no wrapper for this one.
enum { TRACED_FINALIZE = CALL_COUNT };
_Static_assert(TRACED_FINALIZE < 1 << CALL_BITS, "it has a call_key()");

// Tests and probes that have found nothing, one soon after another.
struct poll_run {
    uint64_t head;      // with the call_key() of the first
    int64_t start, end; // the start is 0 while there is no run
    uint64_t count;
    int64_t time_inside; // the rest lies between the calls
};

enum { TRACE_CHUNK_COUNT = 512, TRACE_CHUNK_WORDS = 8192 };
enum chunk_state { CHUNK_FREE, CHUNK_CLAIMED, CHUNK_OPEN, CHUNK_FULL };

struct trace_shm {
    int64_t started;             // the clock at the end of MPI_Init
    int64_t ahead;               // that clock, of the kernel's
    _Atomic uint64_t taken;      // how many chunks have been
    _Atomic uint64_t freed;      // and how many the writer has given back
    _Atomic uint64_t unrecorded; // calls of threads that have no thread record
    // Under the indices of the thread records.
    struct traced_thread {
        volatile uint64_t calls; // including those that were dropped
        volatile struct poll_run polls;
    } __attribute__((aligned(64))) threads[MPI_THREAD_LIMIT];
    struct trace_chunk {
        _Atomic uint32_t state, used; // words of whole events
        uint32_t thread;
        uint64_t number; // `taken` with this one
    } __attribute__((aligned(64))) chunks[TRACE_CHUNK_COUNT];
    uint64_t words[TRACE_CHUNK_COUNT][TRACE_CHUNK_WORDS];
};
