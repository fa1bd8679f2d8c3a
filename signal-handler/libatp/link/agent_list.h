// The agents that listen on this host, whatever their jobs and owners.
#pragma once

#include "signal-handler/shm/agent_protocol.h"

#define SOCKET_TABLE "/proc/self/net/unix"

struct listed_agent {
    struct sockaddr_un address;
    socklen_t size;
};

// Reads SOCKET_TABLE from `table`, and calls `visit` for each. Async-signal-safe.
void agent_list_read(int table, void (*visit)(const struct listed_agent *, void *), void *context);
