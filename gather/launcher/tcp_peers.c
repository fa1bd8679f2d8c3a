// The hosts of a launcher that has no process table, or whose table Yama hides. Every host's daemon
// is connected to the launcher, and a user can see a process's connections without ptrace.
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"
#include "common/subprocess.h"
#include "gather/launcher/rank_locations.h"

// For the names of all peers together.
#define LOOKUP_TIME (10 * SECOND)

enum { TABLE_BYTE_LIMIT = 256 << 20 };

struct connection {
    unsigned port, state; // the port is the launcher's
    uint32_t peer[4];     // as the kernel prints it: words in network order
    bool is_v6;
};
typedef ARRAY(struct connection) connection_list;

// " 12 345 " for the sockets with those inodes.
static char *list_sockets(pid_t pid) {
    struct buffer inodes = {0};
    AUTO_FREE int *descriptors = proc_list(proc_path(pid, "fd").text);
    for (int *descriptor = descriptors; *descriptor; descriptor++) {
        char target[64] = "";
        if (readlink(short_format("/proc/%d/fd/%d", pid, *descriptor).text, target,
                     sizeof target - 1) > 0 &&
            text_starts(target, "socket:["))
            buffer_format(&inodes, " %lu ", strtoul(target + strlen("socket:["), NULL, 10));
    }
    return buffer_take(&inodes);
}

static void read_connections(pid_t pid, const char *table, const char *sockets,
                             connection_list *found) {
    AUTO(buffer_release) struct buffer text = {0};
    file_read(proc_path(pid, table).text, TABLE_BYTE_LIMIT, &text, NULL);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char port[5], peer[33], state[3], inode[24];
        if (sscanf(line, "%*s %*[^:]:%4s %32[^:]:%*s %2s %*s %*s %*s %*s %*s %23s", port, peer,
                   state, inode) != 4 ||
            !strstr(sockets, short_format(" %s ", inode).text))
            continue;
        struct connection *connection = ARRAY_ADD(*found);
        *connection = (struct connection){
            strtoul(port, NULL, 16), strtoul(state, NULL, 16), {0}, strlen(peer) > 8};
        for (size_t word = 0; 8 * word < strlen(peer); word++)
            connection->peer[word] = strtoul(short_format("%.8s", peer + 8 * word).text, NULL, 16);
    }
}

// With NI_NUMERICHOST among the `flags` it asks nobody. Empty if it fails.
static struct short_string name_peer(const struct connection *connection, int flags) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr = {connection->peer[0]}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    memcpy(&six.sin6_addr, connection->peer, sizeof six.sin6_addr);
    struct sockaddr *address =
        connection->is_v6 ? (struct sockaddr *)&six : (struct sockaddr *)&four;
    socklen_t size = connection->is_v6 ? sizeof six : sizeof four;
    struct short_string name;
    if (getnameinfo(address, size, name.text, sizeof name.text, NULL, 0, flags) != 0)
        name.text[0] = '\0';
    return name;
}

static void print_names(const void *peers) {
    ARRAY_EACH (peer, *(const connection_list *)peers) {
        puts(name_peer(peer, 0).text);
        fflush(stdout);
    }
}

// A name server may never answer, so a forked process asks it. Peers that have no name by the
// deadline go by their addresses.
static void write_names(const connection_list *peers, struct buffer *hosts) {
    AUTO_FREE char *names =
        subprocess_function_output(print_names, peers, clock_now() + LOOKUP_TIME);
    char *rest = names;
    ARRAY_EACH (peer, *peers) {
        const char *name = strsep(&rest, "\n");
        buffer_format(hosts, "%s\n", name && *name ? name : name_peer(peer, NI_NUMERICHOST).text);
    }
}

static bool is_loopback(const struct connection *connection) {
    if (connection->is_v6)
        return memcmp(connection->peer, &in6addr_loopback, sizeof in6addr_loopback) == 0;
    return ntohl(connection->peer[0]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool is_listening(connection_list connections, unsigned port) {
    ARRAY_EACH (connection, connections)
        if (connection->port == port && connection->state == TCP_LISTEN)
            return true;
    return false;
}

static bool comes_from_another_host(const struct connection *connection, connection_list all) {
    return connection->state == TCP_ESTABLISHED && is_listening(all, connection->port) &&
           !is_loopback(connection);
}

// The caller frees the items.
static connection_list connections_of(pid_t pid) {
    AUTO_FREE char *sockets = list_sockets(pid);
    connection_list connections = {0};
    read_connections(pid, "net/tcp", sockets, &connections);
    read_connections(pid, "net/tcp6", sockets, &connections);
    return connections;
}

bool tcp_listens_on(pid_t pid, unsigned port) {
    connection_list connections = connections_of(pid);
    bool listens = is_listening(connections, port);
    free(connections.items);
    return listens;
}

unsigned tcp_peers_find(pid_t launcher, struct buffer *hosts) {
    connection_list connections = connections_of(launcher), peers = {0};
    unsigned port = 0;
    ARRAY_EACH (connection, connections)
        if (comes_from_another_host(connection, connections)) {
            *ARRAY_ADD(peers) = *connection;
            port = connection->port;
        }
    write_names(&peers, hosts);
    free(peers.items);
    free(connections.items);
    return port;
}
