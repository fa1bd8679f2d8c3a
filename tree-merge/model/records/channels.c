#include "tree-merge/model/records/channels.h"

static bool may_reach(const rankset *peers, int64_t low, int64_t high) {
    return low < RANK_LIMIT && rankset_next(peers, MAX(low, 0)) <= high;
}

// Those of the record's ranks whose peer is in `peers`.
static rankset *ranks_with_peer_in(const struct comm_record *record, const rankset *peers) {
    rankset *found = NULL;
    if (record->form != PEER_OFFSET)
        return rankset_has(peers, record_peer(record, 0)) ? rankset_share(record->ranks) : NULL;
    size_t count;
    const struct run *runs = rankset_runs(record->ranks, &count);
    for (size_t i = 0; i < count; i++) {
        struct run run = runs[i];
        if (!may_reach(peers, (int64_t)run.first + record->peer, (int64_t)run.last + record->peer))
            continue;
        for (uint32_t rank = run.first; rank <= run.last; rank += run.stride)
            if (rankset_has(peers, rank + record->peer))
                rankset_add(&found, rank);
    }
    return found;
}

void channels_drop_reconciled(record_list *records, size_t from, const rankset *recorded) {
    for (size_t i = from; i < records->count; i++) {
        struct comm_record *record = &records->items[i];
        AUTO_RANKSET rankset *paired =
            record_is_counter(record) ? ranks_with_peer_in(record, recorded) : NULL;
        AUTO_RANKSET rankset *reconciled = rankset_intersection(paired, recorded);
        rankset_remove(&record->ranks, reconciled);
    }
}

struct channel_end {
    uint32_t receiver, sender;
    uint32_t record;
};
typedef ARRAY(struct channel_end) end_list;

static inline int order_ends(const void *left, const void *right) {
    const struct channel_end *a = left, *b = right;
    return a->receiver != b->receiver ? ORDER(a->receiver, b->receiver)
                                      : ORDER(a->sender, b->sender);
}

// A radix sort by receiver, since the root of a large job has a million ends.
static void sort_by_receiver(end_list *ends) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    AUTO_FREE struct channel_end *spare = memory_resize(NULL, ends->count, sizeof *spare);
    for (unsigned shift = 0; (RANK_LIMIT - 1) >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGITS + 1] = {0};
        ARRAY_EACH (end, *ends)
            starts[(end->receiver >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        ARRAY_EACH (end, *ends)
            spare[starts[(end->receiver >> shift) % DIGITS]++] = *end;
        struct channel_end *sorted = spare;
        spare = ends->items;
        ends->items = sorted;
    }
}

static void sort_ends(end_list *ends) {
    sort_by_receiver(ends);
    for (size_t first = 0, next = 0; first < ends->count; first = next) {
        while (next < ends->count && ends->items[next].receiver == ends->items[first].receiver)
            next++;
        if (next - first > 2) // two ends are together if they belong together
            qsort(ends->items + first, next - first, sizeof *ends->items, order_ends);
    }
}

static void take_ends(record_list *records, size_t index, const rankset *recorded, end_list *ends) {
    struct comm_record *record = &records->items[index];
    AUTO_RANKSET rankset *paired = ranks_with_peer_in(record, recorded);
    RANKSET_EACH (rank, paired) {
        uint32_t peer = record_peer(record, rank);
        *ARRAY_ADD(*ends) = record->kind == RECORD_SENT ? (struct channel_end){peer, rank, index}
                                                        : (struct channel_end){rank, peer, index};
    }
    rankset_remove(&record->ranks, paired);
}

// A channel by the indices of its counters, plus 1, and the sender as its records give it.
struct channel {
    uint32_t sent, posted;
    enum peer_form form;
    int32_t peer;
};

// Many channels are alike, so the records that one has led to are remembered.
enum { OUTCOME_CACHE_SIZE = 512 };
struct reconciler {
    struct record_builder builder;
    ARRAY(size_t) made;
    struct outcome {
        struct channel channel;
        size_t first, end; // in `made`
    } outcomes[OUTCOME_CACHE_SIZE];
};

static void add_result(struct reconciler *reconciler, struct channel channel,
                       struct comm_record record, uint32_t receiver) {
    record.form = channel.form;
    record.peer = channel.peer;
    *ARRAY_ADD(reconciler->made) = record_builder_add(&reconciler->builder, &record, receiver);
}

static void work_out(struct reconciler *reconciler, struct channel channel, uint32_t receiver) {
    const struct comm_record *records = reconciler->builder.records->items, none = {0};
    struct comm_record sent = channel.sent ? records[channel.sent - 1] : none;
    struct comm_record posted = channel.posted ? records[channel.posted - 1] : none;
    uint64_t balance = sent.counter - posted.counter;
    struct message_sums left = {balance + posted.open, sent.checksum - posted.checksum};
    send_list messages = {0};
    if (balance)
        add_result(reconciler, channel, (struct comm_record){RECORD_UNMATCHED, .counter = balance},
                   receiver);
    if (!send_log_identify(sent.log, left, &messages))
        add_result(reconciler, channel,
                   (struct comm_record){RECORD_UNLISTED, .count = MAX((int32_t)left.tally, 0)},
                   receiver);
    ARRAY_EACH (message, messages)
        add_result(reconciler, channel,
                   (struct comm_record){.kind = RECORD_UNRECEIVED,
                                        .comm = message->comm,
                                        .tag = message->tag,
                                        .number = message - messages.items,
                                        .bytes = message->bytes,
                                        .count = message->count,
                                        .call = message->call,
                                        .site = message->site,
                                        .function = message->function},
                   receiver);
    free(messages.items);
}

static void reconcile(struct reconciler *reconciler, struct channel channel, uint32_t receiver) {
    uint64_t hash = hash_mix((uint64_t)channel.sent << 32 | channel.posted, channel.peer);
    struct outcome *outcome = &reconciler->outcomes[hash % OUTCOME_CACHE_SIZE];
    if (memcmp(&outcome->channel, &channel, sizeof channel) == 0) {
        for (size_t i = outcome->first; i < outcome->end; i++)
            rankset_add(&reconciler->builder.records->items[reconciler->made.items[i]].ranks,
                        receiver);
        return;
    }
    outcome->channel = channel;
    outcome->first = reconciler->made.count;
    work_out(reconciler, channel, receiver);
    outcome->end = reconciler->made.count;
}

void channels_reconcile(record_list *records, const rankset *recorded, const rankset *inexact) {
    struct reconciler reconciler = {.builder.records = records};
    end_list ends = {0};
    for (size_t i = 0; i < records->count; i++)
        if (record_is_counter(&records->items[i]))
            take_ends(records, i, recorded, &ends);
    sort_ends(&ends);
    for (size_t i = 0; i < ends.count;) {
        struct channel_end first = ends.items[i];
        struct comm_record sender;
        record_set_peer(&sender, first.receiver, first.sender);
        struct channel channel = {.form = sender.form, .peer = sender.peer};
        for (; i < ends.count && order_ends(&first, &ends.items[i]) == 0; i++) {
            uint32_t index = ends.items[i].record;
            *(records->items[index].kind == RECORD_SENT ? &channel.sent : &channel.posted) =
                index + 1;
        }
        if (!rankset_has(inexact, first.receiver) && !rankset_has(inexact, first.sender))
            reconcile(&reconciler, channel, first.receiver);
    }
    free(ends.items);
    free(reconciler.made.items);
    record_builder_release(&reconciler.builder);
}

static size_t count_entries(const struct log_numbers *logs, size_t longest) {
    size_t count = 0;
    ARRAY_EACH (log, logs->list)
        count += MIN((*log)->count, longest);
    return count;
}

void channels_shorten_logs(record_list *records, size_t limit) {
    enum { SHORTEST = 2 };
    AUTO(log_numbers_release) struct log_numbers logs = {0};
    ARRAY_EACH (record, *records)
        if (record->log)
            log_numbers_find(&logs, record->log);
    size_t longest = SEND_LOG_LIMIT;
    while (longest > SHORTEST && count_entries(&logs, longest) > limit)
        longest /= 2;
    ARRAY_EACH (record, *records)
        if (record->log && record->log->count > longest)
            record->log = send_log_intern(record->log->sends, longest);
}
