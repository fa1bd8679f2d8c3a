#include "gather/protocol/unix_socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/proc.h"
#include "common/syscalls.h"
#include "tree-merge/json/json.h"

static bool wait_for(int descriptor, short events, nanos deadline) {
    struct pollfd watched = {descriptor, events, 0};
    do
        if (poll(&watched, 1, clock_timeout(deadline)) > 0)
            return true;
    while (clock_now() < deadline);
    return false;
}

bool socket_is_closed(int socket) {
    return wait_for(socket, POLLRDHUP, 0);
}

bool socket_is_readable(int descriptor, nanos deadline) {
    return wait_for(descriptor, POLLIN, deadline);
}

static bool transfer(int socket, char *bytes, size_t size, short direction, nanos deadline) {
    while (size) {
        ssize_t length = direction == POLLOUT
                             ? send(socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                             : recv(socket, bytes, size, MSG_DONTWAIT);
        if (length == 0 ||
            (length < 0 && (errno != EAGAIN || !wait_for(socket, direction, deadline))))
            return false;
        bytes += MAX(length, 0);
        size -= MAX(length, 0);
    }
    return true;
}

bool socket_send(int socket, const void *header, size_t header_size, const struct buffer *body,
                 nanos deadline) {
    uint64_t size = body ? body->size : 0;
    AUTO(buffer_release) struct buffer message = {0};
    buffer_append(&message, header, header_size);
    buffer_append(&message, &size, sizeof size);
    buffer_append(&message, body ? body->data : NULL, size);
    return transfer(socket, message.data, message.size, POLLOUT, deadline);
}

bool socket_receive(int socket, void *header, size_t header_size, struct buffer *body,
                    nanos deadline) {
    uint64_t size;
    if (!transfer(socket, header, header_size, POLLIN, deadline) ||
        !transfer(socket, (char *)&size, sizeof size, POLLIN, deadline) || size > REPORT_BYTE_LIMIT)
        return false;
    buffer_release(body);
    *body = (struct buffer){memory_new(size + 1, 1), size, size + 1};
    return transfer(socket, body->data, size, POLLIN, deadline);
}

union descriptor_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool socket_send_descriptor(int socket, const struct buffer *message, int descriptor) {
    union descriptor_control control = {.bytes = {0}};
    control.header = (struct cmsghdr){CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
    struct msghdr packet = {.msg_iov = &(struct iovec){message->data, message->size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    return sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)message->size;
}

ssize_t socket_receive_descriptor(int socket, void *message, size_t size, int *descriptor) {
    union descriptor_control control = {.bytes = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){message, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof *descriptor)};
    ssize_t length = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *descriptor = -1;
    if (length >= 0 && packet.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
    return length;
}

int process_watch(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}
