// The agent's socket, where ranks hand in their slots.
#pragma once

#include <poll.h>

#include "gather/roster.h"

typedef ARRAY(struct pollfd) pollfd_list;

struct door {
    int listener;
    ARRAY(struct caller {
        int socket;
        pid_t pid;
    })
    callers; // connected, but not yet heard
};

void door_watch(const struct door *door, pollfd_list *watched);
// Takes what has arrived, without waiting. Other users are turned away.
void door_serve(struct door *door, struct roster *roster);
