// The sockets of a process's network namespace. No name is looked up.
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "common/memory.h"
#include "common/text.h"

union inet_address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};
static inline unsigned inet_address_port(const union inet_address *address) {
    return ntohs(address->four.sin_port); // at the same place in both
}

struct inet_socket {
    uint64_t inode;
    unsigned state; // TCP_LISTEN and so on
    union inet_address own, peer;
};
typedef ARRAY(struct inet_socket) inet_socket_list;

// Appends the sockets in the text of a table such as /proc/net/tcp6.
void inet_sockets_parse(const char *text, inet_socket_list *sockets);
// Appends those of "tcp" or "udp", of both versions of IP.
void inet_sockets_list(pid_t pid, const char *protocol, inet_socket_list *sockets);

// "10.0.0.1:80", "[::1]:80", a path or "@name". Empty for other families, and without a name.
struct short_string socket_address_phrase(const void *address, size_t size);

// Each is empty or 0 where it is not known.
struct socket_ends {
    struct short_string own, peer;
    uint64_t peer_inode; // if the other end is on this host
};
struct socket_ends socket_ends_find(pid_t pid, uint64_t inode);
