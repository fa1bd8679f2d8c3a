// The agent's socket, where ranks hand in their slots and atp-dump asks.
#pragma once

#include <poll.h>

#include "gather/host/local_ranks.h"
#include "gather/protocol/request.h"

typedef ARRAY(struct pollfd) pollfd_list;

struct door {
    int listener;
    ARRAY(struct caller {
        int socket;
        pid_t pid;
    })
    callers; // connected, but not yet heard
    ARRAY(struct client {
        struct request request;
        int client; // a stream socket for the answer
    })
    requests; // oldest first
};

void door_watch(const struct door *door, pollfd_list *watched);
// Takes what has arrived, without waiting. Other users are turned away.
void door_serve(struct door *door, struct local_ranks *ranks_here);

// Removes the oldest request, whose socket the caller now owns.
void door_drop_request(struct door *door);
