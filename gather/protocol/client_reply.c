#include "gather/protocol/client_reply.h"

#include "gather/protocol/unix_socket.h"
#include "gather/transport/kvs.h"

#define HANDOVER_TIME (5 * SECOND)

// On the socket each message has the count of ranks so far, and the last also has a body.

void answer_give(struct answer_way way, const struct buffer *packed) {
    struct short_string name = incident_key("answer", way.incident);
    nanos deadline = clock_now() + HANDOVER_TIME;
    if (way.socket >= 0) {
        socket_send(way.socket, &(uint32_t){0}, sizeof(uint32_t), packed, deadline);
        return;
    }
    job_dir_put(way.dir, name.text, packed, FILE_ONCE);
    for (deadline = clock_now() + SECOND;
         clock_now() < deadline && job_dir_get(way.dir, name.text, NULL);)
        clock_pause(5 * MILLISECOND);
    job_dir_delete(way.dir, incident_key("progress", way.incident).text);
}

void answer_give_progress(struct answer_way way, uint32_t ranks) {
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text, "%u", ranks);
    if (way.socket >= 0)
        socket_send(way.socket, &ranks, sizeof ranks, NULL, clock_now() + SECOND);
    else
        job_dir_put(way.dir, incident_key("progress", way.incident).text, &text, FILE_REPLACE);
}

bool answer_await(struct answer_way way, uint32_t *ranks, struct buffer *packed) {
    if (way.socket >= 0)
        return !socket_is_readable(way.socket, clock_now() + 100 * MILLISECOND) ||
               socket_receive(way.socket, ranks, sizeof *ranks, packed,
                              clock_now() + HANDOVER_TIME);
    AUTO(buffer_release) struct buffer text = {0};
    struct short_string name = incident_key("answer", way.incident);
    uint64_t number;
    clock_pause(20 * MILLISECOND);
    if (job_dir_get(way.dir, incident_key("progress", way.incident).text, &text) &&
        text_number(text.data, UINT32_MAX, &number))
        *ranks = number;
    if (job_dir_get(way.dir, name.text, packed))
        job_dir_delete(way.dir, name.text);
    return packed->size || job_dir_exists(way.dir);
}
