// How ranks and clients reach a host's agent, and how it reaches ranks. Async-signal-safe.
#pragma once

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// A rank wakes its agent with this. It is ignored by default, so a reused pid comes to no harm.
#define WAKE_SIGNAL SIGURG
// The agent sends commands as this signal, with si_code SI_QUEUE and one of these as its value.
#define COMMAND_SIGNAL SIGSYS
enum agent_command { COMMAND_DIE = 0x41545001, COMMAND_UNWIND };

// The first byte of a message to the agent's socket.
enum {
    MESSAGE_SHM = 'S',
    MESSAGE_TRACE = 'E', // with a struct trace_shm
    MESSAGE_REQUEST = 'R',
    MESSAGE_DESCRIBE = 'D',
    // A wrapper has got one. It concerns the agents whose launch_step_name() starts with what
    // follows. Answered by closing the connection.
    MESSAGE_SIGTERM = 'T',
    MESSAGE_SUMMONS = 'P', // the request of the number that follows will come through PMIx
};
enum { AGENT_SOCKET = 3 }; // the agent starts with its listening socket here

// srun runs the agent's program with one of these as it exits.
#define STEP_ENDED_OPTION "--step-ended"
#define STEP_FAILED_OPTION "--step-failed"

// The agent starts with a pipe as its standard error, from which the rank that starts it reads why
// it could not be loaded. The agent calls this before it closes that pipe, and the rank goes on.
static inline void agent_confirm_start(void) {
    TEMP_FAILURE_RETRY(write(STDERR_FILENO, "", 1));
}

static inline char *agent_address_add(char *end, uint64_t number, int bits) {
    for (int shift = bits - 4; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[number >> shift & 15];
    return end;
}

// The agent's socket is abstract, so it needs no directory and goes away with the agent. Whoever
// binds the name starts the agent. Both ends check the other's uid. `container` is the caller's
// container_mark().
static inline socklen_t agent_address(uint64_t job_key, uint32_t container,
                                      struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0atp."};
    char *end = agent_address_add(address->sun_path + sizeof "atp.", job_key, 64);
    *end++ = '.';
    return agent_address_add(end, container, 32) - (char *)address;
}

// How such an address starts in the kernel's table of sockets.
#define AGENT_SOCKET_PREFIX " @atp."

// The pid at the other end of a socket; PEER_OUTSIDE if that is outside the caller's pid namespace;
// or 0 if it belongs to another user.
enum { PEER_OUTSIDE = -1 };
static inline pid_t trusted_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return !known || peer.uid != geteuid() ? 0 : peer.pid ? peer.pid : PEER_OUTSIDE;
}
