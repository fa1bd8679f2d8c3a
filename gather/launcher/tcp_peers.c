// Hydra has no table of ranks, and Yama may hide Open MPI's. But every host's daemon is connected
// to the launcher, and anyone can see a process's own connections.
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"
#include "gather/launcher/launcher.h"

struct connection {
    unsigned port, state;
    uint32_t peer[4]; // as the kernel prints it: words in network order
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
    file_read(proc_path(pid, table).text, 256 << 20, &text, NULL);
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

static bool name_peer(const struct connection *connection, char *name, size_t size) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_addr = {connection->peer[0]}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6};
    memcpy(&six.sin6_addr, connection->peer, sizeof six.sin6_addr);
    if (connection->is_v6)
        return !IN6_IS_ADDR_LOOPBACK(&six.sin6_addr) &&
               getnameinfo((struct sockaddr *)&six, sizeof six, name, size, NULL, 0, 0) == 0;
    return ntohl(four.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET &&
           getnameinfo((struct sockaddr *)&four, sizeof four, name, size, NULL, 0, 0) == 0;
}

static bool is_listening(connection_list connections, unsigned port) {
    ARRAY_EACH (connection, connections)
        if (connection->port == port && connection->state == TCP_LISTEN)
            return true;
    return false;
}

unsigned launcher_find_peers(pid_t launcher, struct buffer *hosts) {
    AUTO_FREE char *sockets = list_sockets(launcher);
    connection_list connections = {0};
    read_connections(launcher, "net/tcp", sockets, &connections);
    read_connections(launcher, "net/tcp6", sockets, &connections);
    unsigned port = 0;
    char name[NI_MAXHOST];
    ARRAY_EACH (connection, connections)
        if (connection->state == TCP_ESTABLISHED && is_listening(connections, connection->port) &&
            name_peer(connection, name, sizeof name)) {
            buffer_format(hosts, "%s\n", name);
            port = connection->port;
        }
    free(connections.items);
    return port;
}
