#include "gather/agent/server.h"

#include <errno.h>

#include "gather/protocol/job_info.h"
#include "gather/protocol/unix_socket.h"

void door_watch(const struct door *door, pollfd_list *watched) {
    *ARRAY_ADD(*watched) = (struct pollfd){door->listener, POLLIN, 0};
    ARRAY_EACH (caller, door->callers)
        *ARRAY_ADD(*watched) = (struct pollfd){caller->socket, POLLIN, 0};
}

static void describe(const struct local_ranks *ranks_here, int socket) {
    AUTO(buffer_release) struct buffer text = {0};
    job_info_describe(ranks_here, &text);
    send(socket, text.data, text.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Returns false if the caller has not spoken yet.
static bool hear(struct door *door, struct local_ranks *ranks_here, const struct caller *caller) {
    char message[1 << 15];
    AUTO_CLOSE int descriptor = -1;
    ssize_t length =
        socket_receive_descriptor(caller->socket, message, sizeof message, &descriptor);
    if (length < 0 && errno == EAGAIN)
        return false;
    if (length > 0 && descriptor >= 0 && message[0] == MESSAGE_SHM)
        local_ranks_admit(ranks_here, caller->pid, descriptor);
    if (length > 0 && message[0] == MESSAGE_DESCRIBE && ranks_here->locals.count)
        describe(ranks_here, caller->socket);
    struct request request;
    if (length > 0 && descriptor >= 0 && message[0] == MESSAGE_REQUEST &&
        request_decode(&(struct buffer){message + 1, length - 1, 0}, &request))
        *ARRAY_ADD(door->requests) = (struct client){request, dup(descriptor)};
    return true;
}

void door_drop_request(struct door *door) {
    memmove(door->requests.items, door->requests.items + 1,
            --door->requests.count * sizeof *door->requests.items);
}

void door_serve(struct door *door, struct local_ranks *ranks_here) {
    for (int socket; (socket = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t pid = trusted_peer(socket);
        if (pid)
            *ARRAY_ADD(door->callers) = (struct caller){socket, pid};
        else
            close(socket);
    }
    size_t waiting = 0;
    ARRAY_EACH (caller, door->callers)
        if (hear(door, ranks_here, caller))
            close(caller->socket);
        else
            door->callers.items[waiting++] = *caller;
    door->callers.count = waiting;
}
