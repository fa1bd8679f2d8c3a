#include "gather/protocol/client_reply.h"

#include "gather/protocol/request.h"
#include "gather/protocol/unix_socket.h"

#define PROGRESS_KEY "progress"
#define TRANSFER_TIME (5 * SECOND) // of a reply over the socket
#define PICKUP_TIME SECOND         // for the client to take anything else
#define PICKUP_POLL (5 * MILLISECOND)
#define SOCKET_WAIT (100 * MILLISECOND)
#define DIRECTORY_POLL (20 * MILLISECOND)

// On the socket each message has the count of ranks so far, and the last also has a body.

void reply_send(struct reply_path path, const struct buffer *packed) {
    if (path.socket >= 0) {
        socket_send(path.socket, &(uint32_t){0}, sizeof(uint32_t), packed,
                    clock_now() + TRANSFER_TIME);
        return;
    }
    struct short_string name = request_key(REPLY_KEY, path.number);
    job_dir_put(path.dir, name.text, packed, FILE_ONCE);
    nanos deadline = clock_now() + PICKUP_TIME;
    while (clock_now() < deadline && job_dir_get(path.dir, name.text, NULL))
        clock_pause(PICKUP_POLL);
    job_dir_delete(path.dir, request_key(PROGRESS_KEY, path.number).text);
}

void reply_send_progress(struct reply_path path, uint32_t ranks) {
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text, "%u", ranks);
    if (path.socket >= 0)
        socket_send(path.socket, &ranks, sizeof ranks, NULL, clock_now() + PICKUP_TIME);
    else
        job_dir_put(path.dir, request_key(PROGRESS_KEY, path.number).text, &text, FILE_REPLACE);
}

bool reply_await(struct reply_path path, uint32_t *ranks, struct buffer *packed) {
    if (*ranks == REPLY_INTERRUPTED)
        return false;
    if (path.socket >= 0)
        return !socket_is_readable(path.socket, clock_now() + SOCKET_WAIT) ||
               socket_receive(path.socket, ranks, sizeof *ranks, packed,
                              clock_now() + TRANSFER_TIME);
    AUTO(buffer_release) struct buffer text = {0};
    struct short_string name = request_key(REPLY_KEY, path.number);
    uint64_t number;
    clock_pause(DIRECTORY_POLL);
    if (job_dir_get(path.dir, request_key(PROGRESS_KEY, path.number).text, &text) &&
        text_number(text.data, UINT32_MAX, &number))
        *ranks = number;
    if (job_dir_get(path.dir, name.text, packed))
        job_dir_delete(path.dir, name.text);
    return packed->size || job_dir_exists(path.dir) || job_dir_is_stalled();
}
