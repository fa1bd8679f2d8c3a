// Whatever ranks have left in their buffers, the trace has whole calls at times that do not go
// back, and no message that arrives before it was sent. The input is two hosts' files in a row.
#include "gather/archive/comms.h"
#include "gather/archive/host_files.h"
#include "gather/archive/losses.h"
#include "gather/trace/packing.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {NULL};
const unsigned fuzz_rounds = 20000;

enum { SIZE = 2, LARGEST_SIZE = 64, PART = 77 };

static void add_block(struct buffer *file, struct block_header block, const void *words,
                      size_t size) {
    block.words = size / sizeof(uint64_t);
    buffer_append(file, &block, sizeof block);
    buffer_append(file, words, size);
}

static void add_events(struct buffer *file, struct block_header block, const uint64_t *words,
                       size_t count) {
    static uint8_t packed[PACKED_LIMIT];
    memset(packed, 0, sizeof packed);
    size_t size = events_pack(words, count, packed);
    add_block(file, block, packed, (size / sizeof *words + 1) * sizeof *words);
}

#define ENTER(call, time) raw_head(RAW_ENTER, call_key(CALL_##call, 0x1010)), base + (time)
#define LEAVE(time) raw_head(RAW_LEAVE, base + (time))
#define MESSAGE(kind, comm, peer, tag) raw_head(kind, 8), comm, trace_envelope(peer, tag)
#define COLLECTIVE(root, number) \
    raw_head(RAW_COLLECTIVE, 4), PART, trace_envelope(root, 0), 4, number
#define COMPLETE(handle, member) raw_head(RAW_COMPLETE, handle), 8, trace_envelope(member, 5)

static void add_host(struct buffer *seed, int32_t rank, nanos base) {
    int32_t peer = !rank;
    // clang-format off
    const uint64_t first[] = {
        ENTER(Comm_split, 1), raw_head(RAW_COMM, 0), PART, trace_envelope(peer, ANY_RANK),
            'p', 0, 0, 0, 0, LEAVE(2),
        ENTER(Irecv, 10), MESSAGE(RAW_POST, PART, ANY_RANK, ANY_TAG), raw_head(RAW_REQUEST, 1),
            LEAVE(11),
        ENTER(Send_init, 12), MESSAGE(RAW_SEND, PART, peer, 5), raw_head(RAW_PERSISTENT, 2),
            LEAVE(13),
        ENTER(Start, 14), raw_head(RAW_START, 2), LEAVE(15),
        raw_head(RAW_POLLS, call_key(CALL_Test, 0x1020)), base + 16, base + 20, 2, 3,
        ENTER(Waitall, 21), COMPLETE(1, rank), COMPLETE(2, 0), LEAVE(30),
        ENTER(Request_free, 31), raw_head(RAW_FREE, 2), LEAVE(32),
        ENTER(Sendrecv, 33), MESSAGE(RAW_SEND, WORLD_ID, peer, 1),
            MESSAGE(RAW_RECEIVE, WORLD_ID, peer, 1), LEAVE(40),
        ENTER(Allreduce, 41), COLLECTIVE(NO_RANK, 1), LEAVE(50),
        ENTER(Ibcast, 51), COLLECTIVE(0, 2), raw_head(RAW_REQUEST, 3), LEAVE(52),
        ENTER(Send, 53), MESSAGE(RAW_SEND, WORLD_ID, peer, 2), raw_head(RAW_FAILED, 0), LEAVE(54),
        ENTER(Reduce, 70), COLLECTIVE(1, 3)};
    const uint64_t second[] = {
        ENTER(Wait, 55), COMPLETE(3, 0), LEAVE(60),
        ENTER(Isend, 61), MESSAGE(RAW_SEND, WORLD_ID, peer, 3), raw_head(RAW_REQUEST, 0), LEAVE(62),
        ENTER(Recv, 63), raw_head(RAW_GAP, 0), ENTER(Probe, 65), LEAVE(66)};
    // clang-format on
    const uint64_t code[] = {0x1000, 0x2000, 0, 0, 'x'};
    AUTO(buffer_release) struct buffer blocks = {0};
    add_block(&blocks, (struct block_header){BLOCK_RANK, rank}, &(struct rank_block){base},
              sizeof(struct rank_block));
    add_block(&blocks, (struct block_header){BLOCK_CODE, rank}, code, sizeof code);
    add_events(&blocks, (struct block_header){BLOCK_EVENTS, rank, 0}, first, COUNT_OF(first));
    add_events(&blocks, (struct block_header){BLOCK_EVENTS, rank, 1}, second, COUNT_OF(second));
    struct event_file_header header = {EVENT_FILE_MAGIC, sizeof header + blocks.size, .calls = 17,
                                       .now = base + 100, .job_size = SIZE};
    buffer_append(seed, &header, sizeof header);
    buffer_append(seed, blocks.data, blocks.size);
}

static void read_hosts(struct job_trace *trace, const uint8_t *data, size_t size) {
    for (struct event_file_header header; size >= sizeof header;) {
        memcpy(&header, data, sizeof header);
        size_t own = MAX(MIN(header.size, size), sizeof header);
        AUTO_FREE void *aligned = memory_copy(data, own);
        if (header.job_size <= LARGEST_SIZE)
            host_file_read(trace, aligned, own, NULL);
        data += own;
        size -= own;
    }
}

void fuzz_binary_seed(struct buffer *seed) {
    add_host(seed, 0, 1000);
    add_host(seed, 1, 5 * SECOND);
    AUTO(trace_release) struct job_trace trace = {0};
    read_hosts(&trace, (const uint8_t *)seed->data, seed->size);
    trace_finish(&trace);
    CHECK(trace.messages == 6 && !trace.omitted_messages && losses_dropped_calls(&trace) == 2);
}

static void check_message(struct job_trace *trace, uint32_t rank, const struct event *event) {
    CHECK(event->subject < trace->comms.count && (uint32_t)event->peer < trace->size);
    CHECK(comm_place(&trace->comms.items[event->subject], event->peer) < trace->size);
    if (event_is_send(event))
        return;
    const struct event *send = trace_event(trace, event->partner);
    CHECK(event_is_send(send) && send->time < event->time);
    CHECK(send->tag == event->tag && (uint32_t)send->peer == rank);
}

static void check_location(struct job_trace *trace, const struct location *location) {
    nanos time = 0;
    const struct event *open = NULL;
    ARRAY_EACH (event, location->events) {
        CHECK(event->time >= time && event->time <= trace->end);
        time = event->time;
        bool leaves = event->kind >= EVENT_LEAVE && event->kind <= EVENT_LEAVE_UNFINISHED;
        bool is_outside = event->kind == EVENT_ENTER || event->kind == EVENT_DROPPING ||
                          event->kind == EVENT_RESUMING;
        CHECK(is_outside == !open);
        CHECK(!leaves ||
              (event->subject == open->subject && event->subject < trace->regions.count));
        open = event->kind == EVENT_ENTER ? event : leaves ? NULL : open;
        if (event_is_send(event) || event_is_receive(event))
            check_message(trace, location->rank, event);
        if (event_ends_collective(event))
            CHECK(event->subject < trace->collectives.count &&
                  trace_event(trace, event->partner)->subject == event->subject);
    }
    CHECK(!open);
}

// The input as a rank's buffer: it comes back as it was, up to the first word that begins no event.
static void check_packing(const uint8_t *data, size_t size) {
    static uint64_t words[TRACE_CHUNK_WORDS], again[TRACE_CHUNK_WORDS];
    static uint8_t packed[PACKED_LIMIT];
    size_t count = MIN(size / sizeof *words, TRACE_CHUNK_WORDS), whole = 0;
    if (count)
        memcpy(words, data, count * sizeof *words);
    while (whole < count && raw_words(raw_kind(words[whole])) - 1 < count - whole)
        whole += raw_words(raw_kind(words[whole]));
    CHECK(events_unpack(packed, events_pack(words, count, packed), again) ==
          whole + (whole < count));
    CHECK(memcmp(words, again, whole * sizeof *words) == 0 && (whole == count || !again[whole]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_packing(data, size);
    AUTO(trace_release) struct job_trace trace = {0};
    AUTO(buffer_release) struct buffer text = {0};
    read_hosts(&trace, data, size);
    trace_finish(&trace);
    losses_describe(&trace, "", &text);
    ARRAY_EACH (location, trace.locations)
        check_location(&trace, location);
    return 0;
}
