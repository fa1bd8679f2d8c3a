// The agent's socket, where ranks hand in their shared memory and atp-dump asks.
#pragma once

#include <poll.h>

#include "gather/host/notify.h"
#include "gather/host/trace_writer.h"

typedef ARRAY(struct pollfd) pollfd_list;

struct server {
    int listener;
    ARRAY(struct connection {
        int socket;
        pid_t pid;
    })
    connections; // that have not spoken yet
    ARRAY(struct client {
        struct request request;
        int socket; // a stream for the reply, or -1
    })
    clients;               // oldest first
    ARRAY(int) terminated; // the sockets of ranks' wrappers that have got SIGTERM
    uint32_t summoned_for; // the highest request that is said to come through PMIx
    struct trace_writer trace;
};

void server_add_descriptors(const struct server *server, pollfd_list *watched);
// Takes what has arrived, without waiting. Other users are turned away. `notifier` is used only if
// a rank had joined before.
void server_serve(struct server *server, struct local_ranks *ranks,
                  const struct notifier *notifier);

// Lets the wrappers that have got SIGTERM die of it.
void server_answer_sigterm(struct server *server);

// Queues a request that cancels this one, whose client has gone.
void server_cancel(struct server *server, const struct request *request);
// Whether a queued request interrupts `current`.
bool server_interrupts(const struct server *server, const struct request *current);

// Removes the oldest client, whose socket the caller now owns.
void server_take_client(struct server *server);
