// Mistakes that show in the call in which a thread waits.
#include "gather/snapshot/recorder/reader.h"

static void add_misuse(struct recorder_reader *reader, enum record_kind kind,
                       const struct operation *call, uint64_t bytes) {
    struct comm_record record = {kind, .bytes = bytes};
    reader_set_call(reader, &record, call_key(call->call, call->site));
    reader_add(reader, &record);
}

bool thread_awaits(const struct thread_record *thread, uint32_t request) {
    uint32_t count = shared_count(&thread->awaited_count, AWAITED_LIMIT);
    for (uint32_t i = 0; i < count; i++)
        if (thread->awaited[i] == request)
            return true;
    return false;
}

static bool is_in_wait(const struct thread_record *thread) {
    uint8_t kind = SHARED_VALUE(thread_newest(thread)->kind);
    return thread->tid && thread->frame && !thread_has_failed(thread) &&
           (kind == OPERATION_WAIT_ALL || kind == OPERATION_WAIT_ANY);
}

// The other thread has marked it, or waits for it too, or has already completed it.
static bool is_shared(const struct recorder_reader *reader, const struct thread_record *thread,
                      uint32_t request) {
    const struct recorder_shm *recorder = reader->recorder;
    if (!recorder->request_keys[request] || recorder->requests[request].state & REQUEST_SHARED)
        return true;
    THREADS_EACH(other, reader)
    if (other != thread && is_in_wait(other) && thread_awaits(other, request))
        return true;
    return false;
}

bool reader_shares_request(const struct recorder_reader *reader,
                           const struct thread_record *thread) {
    if (reader->threads < 2 || !is_in_wait(thread))
        return false;
    uint32_t count = shared_count(&thread->awaited_count, AWAITED_LIMIT);
    for (uint32_t i = 0; i < count; i++) {
        uint16_t request = SHARED_VALUE(thread->awaited[i]);
        if (request < REQUEST_LIMIT && is_shared(reader, thread, request))
            return true;
    }
    return thread_newest(thread)->state & REQUEST_SHARED;
}

static bool is_plain_probe(const struct operation *call) {
    return call->call == CALL_Probe || call->call == CALL_Iprobe;
}

static bool has_envelope(const struct operation *call, const struct operation *receive) {
    return call->kind == OPERATION_RECEIVE && call->comm == receive->comm &&
           (call->peer == ANY_RANK || receive->peer == ANY_RANK || call->peer == receive->peer) &&
           (call->tag == ANY_TAG || receive->tag == ANY_TAG || call->tag == receive->tag);
}

static bool has_lately_received(const struct thread_record *thread,
                                const struct operation *receive) {
    uint64_t completed = thread->completed;
    for (uint64_t age = 1; age <= MIN(completed, RING_SIZE - 1); age++) {
        const struct operation *call = &thread->ring[(completed - age) % RING_SIZE];
        if (!is_plain_probe(call) && has_envelope(call, receive))
            return true;
    }
    return false;
}

// A probe reserves nothing, so another thread can receive the message that it has found.
static void add_lost_probe(struct recorder_reader *reader, const struct thread_record *thread) {
    const struct operation *receive = thread_newest(thread),
                           *probe = &thread->ring[(thread->completed - 1) % RING_SIZE];
    if (receive->call != CALL_Recv || !is_plain_probe(probe) || !has_envelope(probe, receive))
        return;
    bool has_rival = false;
    THREADS_EACH(other, reader)
    has_rival |= other != thread && has_lately_received(other, receive);
    if (has_rival)
        add_misuse(reader, RECORD_LOST_PROBE, probe, 0);
}

void reader_add_misuses(struct recorder_reader *reader) {
    THREADS_EACH(thread, reader) {
        const struct operation *now = thread_newest(thread);
        if (!thread->tid || !thread->frame)
            continue;
        if (now->state & OPERATION_NULL_BUFFER)
            add_misuse(reader, RECORD_NULL_BUFFER, now, now->bytes);
        if (reader_shares_request(reader, thread))
            add_misuse(reader, RECORD_SHARED_REQUEST, now, 0);
        add_lost_probe(reader, thread);
    }
}
