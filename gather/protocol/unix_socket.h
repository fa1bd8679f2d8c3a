// Messages between processes of one host.
#pragma once

#include <sys/types.h>

#include "common/clock.h"
#include "common/text.h"

// On a stream socket: a fixed header, then a body of any size. Both fail at the deadline, after
// which the stream is no longer usable.
bool socket_send(int socket, const void *header, size_t header_size, const struct buffer *body,
                 nanos deadline);
bool socket_receive(int socket, void *header, size_t header_size, struct buffer *body,
                    nanos deadline);
// Whether the other end has been closed. False for -1.
bool socket_is_closed(int socket);
bool socket_is_readable(int descriptor, nanos deadline);

// On a packet socket: a short message with a descriptor. Receiving does not wait, and sets
// `*descriptor` to -1 if none came.
bool socket_send_descriptor(int socket, const struct buffer *message, int descriptor);
ssize_t socket_receive_descriptor(int socket, void *message, size_t size, int *descriptor);

// A descriptor that becomes readable when the process ends; -1 before Linux 5.3.
int process_watch(pid_t pid);
