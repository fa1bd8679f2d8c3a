#include "gather/descriptors/sockets.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/files.h"
#include "common/proc.h"

enum { TABLE_BYTE_LIMIT = 256 << 20, WORD_DIGITS = 8 };

// The kernel prints words that are in network order as numbers.
static union inet_address parse_address(const char *digits, const char *port) {
    uint32_t words[4] = {0};
    for (size_t i = 0; WORD_DIGITS * i < strlen(digits); i++)
        words[i] = strtoul(short_format("%.8s", digits + WORD_DIGITS * i).text, NULL, 16);
    union inet_address address = {.six = {.sin6_port = htons(strtoul(port, NULL, 16))}};
    address.any.sa_family = strlen(digits) > WORD_DIGITS ? AF_INET6 : AF_INET;
    if (address.any.sa_family == AF_INET6)
        memcpy(&address.six.sin6_addr, words, sizeof words);
    else
        address.four.sin_addr.s_addr = words[0];
    return address;
}

void inet_sockets_parse(const char *text, inet_socket_list *sockets) {
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        char own[33], own_port[5], peer[33], peer_port[5], state[3], inode[21];
        if (sscanf(line, "%*s %32[^:]:%4s %32[^:]:%4s %2s %*s %*s %*s %*s %*s %20s", own, own_port,
                   peer, peer_port, state, inode) == 6)
            *ARRAY_ADD(*sockets) =
                (struct inet_socket){strtoull(inode, NULL, 10), strtoul(state, NULL, 16),
                                     parse_address(own, own_port), parse_address(peer, peer_port)};
    }
}

void inet_sockets_list(pid_t pid, const char *protocol, inet_socket_list *sockets) {
    static const char *const versions[] = {"", "6"};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        AUTO(buffer_release) struct buffer text = {0};
        file_read(short_format("/proc/%d/net/%s%s", pid, protocol, versions[i]).text,
                  TABLE_BYTE_LIMIT, &text, NULL);
        if (text.size)
            inet_sockets_parse(text.data, sockets);
    }
}

static struct short_string path_phrase(const char *path, size_t size) {
    if (size && !path[0])
        return short_format("@%.*s", (int)size - 1, path + 1);
    return short_format("%.*s", (int)size, path);
}

struct short_string socket_address_phrase(const void *address, size_t size) {
    union {
        union inet_address inet;
        struct sockaddr_un local;
    } copy = {.local = {0}};
    size = MIN(size, sizeof copy.local);
    memcpy(&copy, address, size);
    char host[INET6_ADDRSTRLEN];
    unsigned port = inet_address_port(&copy.inet);
    switch (copy.inet.any.sa_family) {
    case AF_INET:
        return short_format("%s:%u",
                            inet_ntop(AF_INET, &copy.inet.four.sin_addr, host, sizeof host), port);
    case AF_INET6:
        return short_format("[%s]:%u",
                            inet_ntop(AF_INET6, &copy.inet.six.sin6_addr, host, sizeof host), port);
    case AF_UNIX:
        return path_phrase(copy.local.sun_path, size - MIN(size, sizeof(sa_family_t)));
    default:
        return (struct short_string){""};
    }
}

static bool are_connected(const struct inet_socket *a, const struct inet_socket *b) {
    return memcmp(&a->own.six, &b->peer.six, sizeof a->own.six) == 0 &&
           memcmp(&a->peer.six, &b->own.six, sizeof a->own.six) == 0;
}

static bool find_inet_ends(pid_t pid, const char *protocol, uint64_t inode,
                           struct socket_ends *ends) {
    inet_socket_list sockets = {0};
    const struct inet_socket *found = NULL;
    inet_sockets_list(pid, protocol, &sockets);
    ARRAY_EACH (socket, sockets)
        if (socket->inode == inode)
            found = socket;
    if (found)
        ends->own = socket_address_phrase(&found->own, sizeof found->own);
    if (found && inet_address_port(&found->peer))
        ends->peer = socket_address_phrase(&found->peer, sizeof found->peer);
    ARRAY_EACH (socket, sockets)
        if (found && are_connected(found, socket))
            ends->peer_inode = socket->inode;
    free(sockets.items);
    return found;
}

// Only sock_diag tells the peer of a Unix socket, and only in the caller's network namespace.
static bool ask_about_unix_socket(uint64_t inode, struct short_string *name, uint64_t *peer) {
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_states = ~0U,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg body;
        struct rtattr attributes[128];
    } reply;
    AUTO_CLOSE int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0 || send(kernel, &request, sizeof request, 0) < 0)
        return false;
    ssize_t left = recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) -
                   (ssize_t)(sizeof reply.header + sizeof reply.body);
    if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return false;
    for (struct rtattr *field = reply.attributes; RTA_OK(field, left);
         field = RTA_NEXT(field, left))
        if (field->rta_type == UNIX_DIAG_NAME)
            *name = path_phrase(RTA_DATA(field), RTA_PAYLOAD(field));
        else if (field->rta_type == UNIX_DIAG_PEER)
            *peer = *(const uint32_t *)RTA_DATA(field);
    return true;
}

struct socket_ends socket_ends_find(pid_t pid, uint64_t inode) {
    struct socket_ends ends = {0};
    if (!ask_about_unix_socket(inode, &ends.own, &ends.peer_inode)) {
        if (!find_inet_ends(pid, "tcp", inode, &ends))
            find_inet_ends(pid, "udp", inode, &ends);
    } else if (ends.peer_inode) {
        ask_about_unix_socket(ends.peer_inode, &ends.peer, &(uint64_t){0});
    }
    return ends;
}
