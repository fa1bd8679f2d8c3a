// A rank's counters of messages, and the log of what it has lately sent to each peer.
#include "gather/snapshot/recorder/reader.h"

// The first half of a log has every message. The second has one for each further envelope.
struct log_builder {
    struct past_send sends[SEND_LOG_LIMIT];
    uint64_t counts[SEND_LOG_LIMIT];
    size_t count;
    bool has_gap;
};

static bool has_envelope(const struct log_builder *log, const struct past_send *send) {
    for (size_t i = 0; i < log->count; i++)
        if (log->sends[i].comm_id == send->comm_id && log->sends[i].tag == send->tag)
            return true;
    return false;
}

static void add_older(struct log_builder *log, const struct past_send *send) {
    if (log->count && !log->has_gap && !memcmp(&log->sends[log->count - 1], send, sizeof *send)) {
        log->counts[log->count - 1]++;
        return;
    }
    log->has_gap |= log->count >= SEND_LOG_LIMIT / 2;
    if (log->count == SEND_LOG_LIMIT || (log->has_gap && has_envelope(log, send)))
        return;
    log->sends[log->count] = *send;
    log->counts[log->count++] = 1;
}

static const struct send_log *read_log(struct recorder_reader *reader, int32_t peer) {
    const struct recorder_shm *recorder = reader->recorder;
    struct log_builder log = {0};
    for (uint32_t i = 0; i < MIN(reader->threads, SEND_RING_COUNT); i++) {
        const struct send_ring *ring = &recorder->send_rings[i];
        uint64_t count = ring->count;
        for (uint64_t age = 1; age <= MIN(count, SEND_RING_SIZE); age++)
            if (ring->sends[(count - age) % SEND_RING_SIZE].peer == peer)
                add_older(&log, &ring->sends[(count - age) % SEND_RING_SIZE]);
    }
    log.has_gap = true;
    for (size_t i = 0; i < COUNT_OF(recorder->last_sends); i++)
        if (recorder->last_sends[i].key && recorder->last_sends[i].peer == peer)
            add_older(&log, &recorder->last_sends[i]);

    struct logged_send sends[SEND_LOG_LIMIT];
    for (size_t i = 0; i < log.count; i++) {
        const struct past_send *send = &log.sends[i];
        struct comm_record call;
        reader_set_call(reader, &call, send->key);
        sends[i] = (struct logged_send){send->comm_id, send->bytes,   log.counts[i], call.call,
                                        call.site,     call.function, send->tag};
    }
    return send_log_intern(sends, log.count);
}

static void add_channels_with(struct recorder_reader *reader, uint32_t at, int32_t peer,
                              const operation_list *open) {
    struct comm_record sent = {.kind = RECORD_SENT}, posted = {.kind = RECORD_POSTED};
    uint32_t sent_checksum = 0, received_checksum = 0;
    THREADS_EACH(thread, reader) {
        const struct msg_counter *counter = &thread->counters[at];
        sent.counter += counter->sent;
        sent_checksum += counter->sent_checksum;
        posted.counter += counter->posted;
        received_checksum += counter->posted_checksum;
    }
    ARRAY_EACH (receive, *open)
        if (receive->peer == peer && receive->comm < COMM_LIMIT) {
            uint64_t id = reader->recorder->comms[receive->comm].id;
            posted.open += message_increment(id, receive->tag);
            received_checksum -= message_checksum(id, receive->tag);
        }
    sent.checksum = sent_checksum;
    posted.checksum = received_checksum;
    reader_set_peer(reader, &sent, peer);
    reader_set_peer(reader, &posted, peer);
    sent.log = sent.counter ? read_log(reader, peer) : NULL;
    if (sent.counter)
        reader_add(reader, &sent);
    if (posted.counter)
        reader_add(reader, &posted);
}

void reader_add_channels(struct recorder_reader *reader, const operation_list *open) {
    for (uint32_t at = 0; at < PEER_LIMIT; at++) {
        uint32_t peer = reader->recorder->peers[at] - 1;
        if (peer < reader->job_size)
            add_channels_with(reader, at, (int32_t)peer, open);
    }
}
