// The hosts of a launcher that has no process table, or whose table Yama hides. Every host's daemon
// is connected to the launcher, and a user can see a process's connections without ptrace.
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "common/memory.h"
#include "common/subprocess.h"
#include "gather/descriptors/descriptors.h"
#include "gather/descriptors/sockets.h"
#include "gather/launcher/rank_locations.h"

// For the names of all peers together.
#define LOOKUP_TIME (10 * SECOND)

// With NI_NUMERICHOST among the `flags` it asks nobody. Empty if it fails.
static struct short_string name_peer(const struct inet_socket *connection, int flags) {
    struct short_string name;
    if (getnameinfo(&connection->peer.any, sizeof connection->peer, name.text, sizeof name.text,
                    NULL, 0, flags) != 0)
        name.text[0] = '\0';
    return name;
}

static void print_names(const void *peers) {
    ARRAY_EACH (peer, *(const inet_socket_list *)peers) {
        puts(name_peer(peer, 0).text);
        fflush(stdout);
    }
}

// A name server may never answer, so a forked process asks it. Peers that have no name by the
// deadline go by their addresses.
static void write_names(const inet_socket_list *peers, struct buffer *hosts) {
    AUTO_FREE char *names =
        subprocess_function_output(print_names, peers, clock_now() + LOOKUP_TIME);
    char *rest = names;
    ARRAY_EACH (peer, *peers) {
        const char *name = strsep(&rest, "\n");
        buffer_format(hosts, "%s\n", name && *name ? name : name_peer(peer, NI_NUMERICHOST).text);
    }
}

static bool is_loopback(const struct inet_socket *connection) {
    if (connection->peer.any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&connection->peer.six.sin6_addr);
    return ntohl(connection->peer.four.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool is_listening(inet_socket_list connections, unsigned port) {
    ARRAY_EACH (connection, connections)
        if (inet_address_port(&connection->own) == port && connection->state == TCP_LISTEN)
            return true;
    return false;
}

static bool comes_from_another_host(const struct inet_socket *connection, inet_socket_list all) {
    return connection->state == TCP_ESTABLISHED &&
           is_listening(all, inet_address_port(&connection->own)) && !is_loopback(connection);
}

// The caller frees the items.
static inet_socket_list connections_of(pid_t pid) {
    descriptor_list descriptors = {0};
    inet_socket_list all = {0}, connections = {0};
    descriptors_list(pid, &descriptors);
    inet_sockets_list(pid, "tcp", &all);
    ARRAY_EACH (descriptor, descriptors) {
        uint64_t inode = descriptor_socket(descriptor->target);
        ARRAY_EACH (socket, all)
            if (inode && socket->inode == inode)
                *ARRAY_ADD(connections) = *socket;
    }
    descriptors_release(&descriptors);
    free(all.items);
    return connections;
}

bool tcp_listens_on(pid_t pid, unsigned port) {
    inet_socket_list connections = connections_of(pid);
    bool listens = is_listening(connections, port);
    free(connections.items);
    return listens;
}

unsigned tcp_peers_find(pid_t launcher, struct buffer *hosts) {
    inet_socket_list connections = connections_of(launcher), peers = {0};
    unsigned port = 0;
    ARRAY_EACH (connection, connections)
        if (comes_from_another_host(connection, connections)) {
            *ARRAY_ADD(peers) = *connection;
            port = inet_address_port(&connection->own);
        }
    write_names(&peers, hosts);
    free(peers.items);
    free(connections.items);
    return port;
}
