#include "gather/agent/server.h"

#include <errno.h>
#include <fcntl.h>

#include "common/log.h"
#include "gather/host/summons.h"
#include "gather/protocol/unix_socket.h"
#include "signal-handler/shm/agent_protocol.h"

void server_add_descriptors(const struct server *server, pollfd_list *watched) {
    *ARRAY_ADD(*watched) = (struct pollfd){server->listener, POLLIN, 0};
    ARRAY_EACH (connection, server->connections)
        *ARRAY_ADD(*watched) = (struct pollfd){connection->socket, POLLIN, 0};
}

static void admit(struct local_ranks *ranks, pid_t pid, int shm_descriptor) {
    struct error error;
    if (!local_ranks_admit(ranks, pid, shm_descriptor, &error))
        log_line("pid %d cannot join: %s", pid, error.text);
}

static void describe_job(const struct notifier *notifier, int socket) {
    AUTO(buffer_release) struct buffer text = {0};
    notify_describe_job(notifier, &text);
    send(socket, text.data, text.size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void server_cancel(struct server *server, const struct request *request) {
    *ARRAY_ADD(server->clients) = (struct client){request_cancelling(request), -1};
}

bool server_interrupts(const struct server *server, const struct request *current) {
    ARRAY_EACH (client, server->clients)
        if (request_is_interrupted_by(current, &client->request))
            return true;
    return false;
}

// A client whose request is refused sees its socket close, and reads the ranks by itself.
static void add_client(struct server *server, const struct buffer *text, int socket) {
    struct request request;
    bool is_known = request_decode(text, &request);
    if (is_known && request.kind == REQUEST_CANCEL)
        server_cancel(server, &request);
    else if (is_known && request_type(&request)->delivery == DELIVER_TO_CLIENT)
        *ARRAY_ADD(server->clients) = (struct client){request, dup(socket)};
    else
        log_line("a client's request is of an unknown kind or version, and is refused");
}

static bool is_own_step(const char *name, size_t size) {
    return size && strncmp(launch_step_name(environ).text, name, size) == 0;
}

// Returns false if the other end has not spoken yet.
static bool read_message(struct server *server, struct local_ranks *ranks,
                         const struct notifier *notifier, const struct connection *connection) {
    char message[1 << 15];
    AUTO_CLOSE int descriptor = -1;
    ssize_t length =
        socket_receive_descriptor(connection->socket, message, sizeof message, &descriptor);
    if (length <= 0)
        return length == 0 || errno != EAGAIN;
    if (message[0] == MESSAGE_SHM && descriptor >= 0 && connection->pid != PEER_OUTSIDE)
        admit(ranks, connection->pid, descriptor);
    else if (message[0] == MESSAGE_TRACE && descriptor >= 0)
        trace_writer_admit(&server->trace, ranks, connection->pid, descriptor);
    else if (message[0] == MESSAGE_DESCRIBE && notifier->ranks && !local_ranks_may_return(ranks))
        describe_job(notifier, connection->socket);
    else if (message[0] == MESSAGE_REQUEST && descriptor >= 0)
        add_client(server, &(struct buffer){message + 1, length - 1, 0}, descriptor);
    else if (message[0] == MESSAGE_SIGTERM && is_own_step(message + 1, length - 1))
        *ARRAY_ADD(server->terminated) = fcntl(connection->socket, F_DUPFD_CLOEXEC, 0);
    else if (message[0] == MESSAGE_SUMMONS)
        server->summoned_for = MAX(server->summoned_for, summons_read(message + 1, length - 1));
    return true;
}

// Closing would not do, since a child of the agent may still have the socket too.
void server_answer_sigterm(struct server *server) {
    ARRAY_EACH (socket, server->terminated) {
        shutdown(*socket, SHUT_RDWR);
        descriptor_release(socket);
    }
    server->terminated.count = 0;
}

void server_take_client(struct server *server) {
    memmove(server->clients.items, server->clients.items + 1,
            --server->clients.count * sizeof *server->clients.items);
}

void server_serve(struct server *server, struct local_ranks *ranks,
                  const struct notifier *notifier) {
    for (int socket; (socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        pid_t pid = trusted_peer(socket);
        if (pid)
            *ARRAY_ADD(server->connections) = (struct connection){socket, pid};
        else
            close(socket);
    }
    size_t waiting = 0;
    ARRAY_EACH (connection, server->connections)
        if (read_message(server, ranks, notifier, connection))
            close(connection->socket);
        else
            server->connections.items[waiting++] = *connection;
    server->connections.count = waiting;
}
