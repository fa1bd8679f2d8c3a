#include "tree-merge/model/records/send_log.h"

#include "common/text.h"
#include "signal-handler/shm/message_sums.h"
#include "tree-merge/model/records/comm_records.h"

static int order_sends(const struct logged_send *a, const struct logged_send *b) {
    int order = ORDER(a->comm, b->comm);
    order = order ? order : ORDER(a->tag, b->tag);
    order = order ? order : ORDER(a->bytes, b->bytes);
    order = order ? order : ORDER(a->count, b->count);
    order = order ? order : text_order(a->call, b->call);
    order = order ? order : text_order(a->site, b->site);
    return order ? order : text_order(a->function, b->function);
}

static int order_lists(const struct logged_send *a, const struct logged_send *b, size_t count) {
    int order = 0;
    for (size_t i = 0; i < count && !order; i++)
        order = order_sends(&a[i], &b[i]);
    return order;
}

int send_log_order(const struct send_log *a, const struct send_log *b) {
    if (a == b || !a || !b)
        return ORDER(a != NULL, b != NULL);
    return a->count != b->count ? ORDER(a->count, b->count)
                                : order_lists(a->sends, b->sends, a->count);
}

const struct send_log *send_log_intern(const struct logged_send *sends, size_t count) {
    static ARRAY(struct send_log *) pool;
    static struct hash_index by_content;
    if (!count)
        return NULL;
    uint64_t hash = count;
    for (const struct logged_send *send = sends; send < sends + count; send++)
        hash = hash_mix(hash_mix(hash, send->comm + send->tag),
                        send->bytes + (send->count << 32) + (uintptr_t)send->site);
    for (size_t cursor = 0, at; pool.count && hash_index_next(&by_content, hash, &cursor, &at);)
        if (pool.items[at]->count == count && !order_lists(pool.items[at]->sends, sends, count))
            return pool.items[at];
    struct send_log *log = memory_new(1, sizeof *log + count * sizeof *sends);
    log->count = count;
    memcpy(log->sends, sends, count * sizeof *sends);
    hash_index_add(&by_content, hash, pool.count);
    return *ARRAY_ADD(pool) = log;
}

size_t log_numbers_find(struct log_numbers *numbers, const struct send_log *log) {
    uint64_t hash = hash_mix(0, (uintptr_t)log);
    for (size_t cursor = 0, at;
         numbers->list.count && hash_index_next(&numbers->index, hash, &cursor, &at);)
        if (numbers->list.items[at] == log)
            return at;
    hash_index_add(&numbers->index, hash, numbers->list.count);
    *ARRAY_ADD(numbers->list) = log;
    return numbers->list.count - 1;
}

void log_numbers_release(struct log_numbers *numbers) {
    free(numbers->list.items);
    hash_index_release(&numbers->index);
}

// Messages with one communicator and tag are received in order, so those that are left are the
// newest. It remains to find how many there are of each such envelope.
struct envelope {
    uint64_t comm;
    int32_t tag;
    uint64_t logged, chosen;
};

struct search {
    struct envelope envelopes[SEND_LOG_LIMIT + 1]; // the newest first
    size_t count;
    uint64_t comms[SEND_LOG_LIMIT + 1];
    size_t comm_count;
};

static uint32_t count_in(struct message_sums sums) {
    return (uint32_t)sums.tally;
}

static struct message_sums without(struct message_sums sums, const struct envelope *envelope,
                                   uint64_t times) {
    sums.tally -= times * message_increment(envelope->comm, envelope->tag);
    sums.checksum -= times * message_checksum(envelope->comm, envelope->tag);
    return sums;
}

static bool is_nothing(struct message_sums sums) {
    return !sums.tally && !sums.checksum;
}

static struct envelope *envelope_of(struct search *search, uint64_t comm, int32_t tag) {
    struct envelope *envelope = search->envelopes;
    while (envelope < search->envelopes + search->count &&
           (envelope->comm != comm || envelope->tag != tag))
        envelope++;
    if (envelope == search->envelopes + search->count)
        search->envelopes[search->count++] = (struct envelope){comm, tag, 0, 0};
    return envelope;
}

static void note_comm(struct search *search, uint64_t comm) {
    for (size_t i = 0; i < search->comm_count; i++)
        if (search->comms[i] == comm)
            return;
    search->comms[search->comm_count++] = comm;
}

// A single message needs no log: its tag can be read off the tally.
static bool choose_last_one(struct search *search, struct message_sums rest) {
    for (size_t i = 0; count_in(rest) == 1 && i < search->comm_count; i++) {
        struct envelope last = {search->comms[i], .tag = message_tag(rest.tally, search->comms[i])};
        if (is_nothing(without(rest, &last, 1))) {
            envelope_of(search, last.comm, last.tag)->chosen++;
            return true;
        }
    }
    return is_nothing(rest);
}

// There may be more of one envelope than the log has room for.
static bool choose_all_alike(struct search *search, struct message_sums rest) {
    for (size_t i = 0; i < search->count; i++)
        if (is_nothing(without(rest, &search->envelopes[i], count_in(rest)))) {
            search->envelopes[i].chosen += count_in(rest);
            return true;
        }
    return false;
}

// Mostly the receiver is simply behind.
static bool choose_newest(struct search *search, const struct send_log *log,
                          struct message_sums rest) {
    for (size_t i = 0; !choose_all_alike(search, rest) && !choose_last_one(search, rest); i++) {
        if (!log || i == log->count || log->sends[i].count > count_in(rest))
            return false;
        struct envelope *envelope = envelope_of(search, log->sends[i].comm, log->sends[i].tag);
        envelope->chosen += log->sends[i].count;
        rest = without(rest, envelope, log->sends[i].count);
    }
    return true;
}

// A choice is an earlier one with one more message.
struct choice {
    struct message_sums rest;
    uint32_t earlier, envelope;
};

// Tries every choice among the newest envelopes, and takes in older ones as far as the limit
// allows.
static bool choose_any(struct search *search, struct message_sums sums) {
    enum { CHOICE_LIMIT = 1 << 15 };
    AUTO_FREE struct choice *choices = memory_resize(NULL, CHOICE_LIMIT, sizeof *choices);
    uint32_t count = 1;
    choices[0].rest = sums;
    for (uint32_t at = 0; at < search->count; at++) {
        const struct envelope *envelope = &search->envelopes[at];
        for (uint32_t base = 0, bases = count; base < bases; base++)
            for (uint32_t earlier = base, times = 0;
                 times < envelope->logged && count_in(choices[earlier].rest) > 1; times++) {
                if (count == CHOICE_LIMIT)
                    return false;
                choices[count] =
                    (struct choice){without(choices[earlier].rest, envelope, 1), earlier, at};
                earlier = count++;
                if (!choose_last_one(search, choices[earlier].rest))
                    continue;
                for (; earlier; earlier = choices[earlier].earlier)
                    search->envelopes[choices[earlier].envelope].chosen++;
                return true;
            }
    }
    return false;
}

static void list_chosen(struct search *search, const struct send_log *log, send_list *found) {
    uint64_t taken[SEND_LOG_LIMIT];
    size_t logged = log ? log->count : 0;
    for (size_t i = 0; i < logged; i++) {
        struct envelope *envelope = envelope_of(search, log->sends[i].comm, log->sends[i].tag);
        taken[i] = MIN(envelope->chosen, log->sends[i].count);
        envelope->chosen -= taken[i];
    }
    for (size_t i = search->count; i--;) {
        const struct envelope *older = &search->envelopes[i];
        if (older->chosen)
            *ARRAY_ADD(*found) =
                (struct logged_send){older->comm, .count = older->chosen, .tag = older->tag};
    }
    for (size_t i = logged; i--;)
        if (taken[i]) {
            *ARRAY_ADD(*found) = log->sends[i];
            found->items[found->count - 1].count = taken[i];
        }
}

bool send_log_identify(const struct send_log *log, struct message_sums sums, send_list *found) {
    if (is_nothing(sums) || (int32_t)count_in(sums) <= 0)
        return is_nothing(sums);
    struct search search = {.comms = {RECORD_WORLD}, .comm_count = 1};
    for (size_t i = 0; log && i < log->count; i++) {
        envelope_of(&search, log->sends[i].comm, log->sends[i].tag)->logged += log->sends[i].count;
        note_comm(&search, log->sends[i].comm);
    }
    struct search fresh = search;
    if (!choose_newest(&search, log, sums) && (search = fresh, !choose_any(&search, sums)))
        return false;
    list_chosen(&search, log, found);
    return true;
}
