// The last messages that one rank has sent to another, and how to tell which of them have not been
// received. Neither rank knows that. But the difference of their counters is the sum over just
// those messages, and only one choice among the logged ones adds up to it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/hash_index.h"
#include "common/memory.h"

// `count` equal messages in a row. The strings are interned.
struct logged_send {
    uint64_t comm, bytes, count;
    const char *call, *site, *function; // `call` is NULL if only the communicator and tag are known
    int32_t tag;
};

// The newest first. Like a string, a log is interned: equal logs have one address.
enum { SEND_LOG_LIMIT = 64 };
struct send_log {
    size_t count;
    struct logged_send sends[];
};
// NULL for no sends.
const struct send_log *send_log_intern(const struct logged_send *sends, size_t count);
int send_log_order(const struct send_log *a, const struct send_log *b);

// Numbers logs from 0, in the order in which they are first looked for. Starts as {0}.
struct log_numbers {
    ARRAY(const struct send_log *) list;
    struct hash_index index;
};
size_t log_numbers_find(struct log_numbers *numbers, const struct send_log *log);
void log_numbers_release(struct log_numbers *numbers);

// See signal-handler/shm/message_sums.h.
struct message_sums {
    uint64_t tally;
    uint32_t checksum;
};

// Lists the messages that add up to `sums`, the oldest first. Returns false if they cannot be told.
// `log` may be NULL.
typedef ARRAY(struct logged_send) send_list;
bool send_log_identify(const struct send_log *log, struct message_sums sums, send_list *found);
