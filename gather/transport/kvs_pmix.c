#include "gather/transport/kvs_pmix.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/subprocess.h"
#include "gather/protocol/unix_socket.h"
#include "gather/transport/pmix_helper.h"

#define HELPER_TIME (5 * SECOND) // for one message to pass

// A value travels in pieces, each under a key of its own and led by a byte that says if more
// follow.
enum { PIECE_SIZE = HELPER_VALUE_LIMIT - 1, LAST_PIECE = '.', MORE_PIECES = '+' };
// A get costs more the more its owner has ever committed.
enum { COMMITTED_LIMIT = 16 << 20 };

struct question {
    uint32_t host;
    char key[40];
    unsigned pieces;
    enum { IDLE, ASKED, ANSWERED } state;
    struct buffer value;
};

struct kvs_pmix {
    struct kvs kvs;
    int socket;
    bool refused;
    size_t committed;
    ARRAY(struct question) questions;
};

void kvs_pmix_reset(struct kvs_pmix *self) {
    ARRAY_EACH (question, self->questions)
        buffer_release(&question->value);
    self->questions.count = 0;
}

void kvs_pmix_abandon(struct kvs_pmix *self) {
    descriptor_release(&self->socket);
}

int kvs_pmix_descriptor(const struct kvs_pmix *self) {
    return self->socket;
}

static struct helper_message piece_message(enum helper_operation operation, uint32_t host,
                                           const char *key, unsigned piece) {
    struct helper_message message = {.operation = operation, .host = host};
    snprintf(message.key, sizeof message.key, "%.39s/%u", key, piece % 1000);
    return message;
}

static bool tell(struct kvs_pmix *self, struct helper_message message, const struct buffer *body) {
    if (self->socket >= 0 &&
        !socket_send(self->socket, &message, sizeof message, body, clock_now() + HELPER_TIME))
        kvs_pmix_abandon(self);
    return self->socket >= 0;
}

void kvs_pmix_hang_up(struct kvs_pmix **self) {
    tell(*self, (struct helper_message){.operation = HELPER_HANG_UP}, NULL);
    kvs_pmix_reset(*self);
    kvs_pmix_abandon(*self);
    free((*self)->questions.items);
    memory_release(self);
}

static void ask_for_piece(struct kvs_pmix *self, struct question *question) {
    question->state = ASKED;
    tell(self, piece_message(HELPER_GET, question->host, question->key, question->pieces), NULL);
}

static void take_answer(struct kvs_pmix *self, const struct helper_message *message,
                        const struct buffer *body) {
    ARRAY_EACH (question, self->questions) {
        if (question->host != message->host || question->state == ANSWERED ||
            strcmp(message->key, piece_message(0, 0, question->key, question->pieces).key) != 0)
            continue;
        question->state = IDLE;
        if (message->operation != HELPER_FOUND || !body->size)
            return;
        buffer_append(&question->value, body->data + 1, body->size - 1);
        question->pieces++;
        question->state = ANSWERED;
        if (body->data[0] == MORE_PIECES)
            ask_for_piece(self, question);
    }
}

// Takes one message, if one starts to arrive by the deadline.
static bool listen_once(struct kvs_pmix *self, nanos deadline) {
    struct helper_message message;
    AUTO(buffer_release) struct buffer body = {0};
    if (self->socket < 0 || !socket_is_readable(self->socket, deadline))
        return false;
    if (!socket_receive(self->socket, &message, sizeof message, &body, clock_now() + HELPER_TIME)) {
        kvs_pmix_abandon(self);
    } else if (message.operation == HELPER_CONNECT) {
        self->kvs.hosts = message.hosts;
        self->kvs.self = message.host;
        self->refused = message.hosts == 0;
    } else {
        take_answer(self, &message, &body);
    }
    return true;
}

static bool put(struct kvs *kvs, const char *key, const struct buffer *value) {
    struct kvs_pmix *self = (struct kvs_pmix *)kvs;
    if ((self->committed += value->size) > COMMITTED_LIMIT)
        return false;
    for (size_t done = 0, number = 0; done == 0 || done < value->size; done += PIECE_SIZE) {
        AUTO(buffer_release) struct buffer piece = {0};
        size_t size = MIN(value->size - done, PIECE_SIZE);
        buffer_format(&piece, "%c", done + size < value->size ? MORE_PIECES : LAST_PIECE);
        buffer_append(&piece, value->data + done, size);
        if (!tell(self, piece_message(HELPER_PUT, kvs->self, key, number++), &piece))
            return false;
    }
    return true;
}

static struct question *find_question(struct kvs_pmix *self, uint32_t host, const char *key) {
    ARRAY_EACH (question, self->questions)
        if (question->host == host && strcmp(question->key, key) == 0)
            return question;
    struct question *question = ARRAY_ADD(self->questions);
    question->host = host;
    snprintf(question->key, sizeof question->key, "%s", key);
    return question;
}

static bool get(struct kvs *kvs, uint32_t host, const char *key, bool ask, struct buffer *value) {
    struct kvs_pmix *self = (struct kvs_pmix *)kvs;
    while (listen_once(self, 0))
        continue;
    struct question *question = find_question(self, host, key);
    if (question->state == IDLE && ask)
        ask_for_piece(self, question);
    if (question->state == ANSWERED)
        buffer_append(value, question->value.data, question->value.size);
    return question->state == ANSWERED;
}

struct kvs_pmix *kvs_pmix_start(const struct target *rank, bool finalizes) {
    static const struct kvs_methods methods = {put, get};
    struct kvs_pmix *self = NEW(struct kvs_pmix, 1);
    *self = (struct kvs_pmix){.kvs = {&methods, TRANSPORT_PMIX, 0, 0}, .socket = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return self;
    if (fork() == 0) {
        descriptors_close_others(ends[1], -1);
        pmix_helper_serve(ends[1], rank, finalizes);
    }
    close(ends[1]);
    self->socket = ends[0];
    return self;
}

struct kvs *kvs_pmix_connect(struct kvs_pmix *self, nanos deadline) {
    if (!self->kvs.hosts && !self->refused &&
        tell(self, (struct helper_message){.operation = HELPER_CONNECT}, NULL))
        while (!self->kvs.hosts && !self->refused && listen_once(self, deadline))
            continue;
    return self->kvs.hosts && self->socket >= 0 ? &self->kvs : NULL;
}
