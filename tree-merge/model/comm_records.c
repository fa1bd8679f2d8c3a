#include "tree-merge/model/comm_records.h"

#include "common/launch.h"
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

const char *record_kind_name(enum record_kind kind) {
    static const char *const names[RECORD_KIND_COUNT] = {
        "member", "collective", "send",   "receive", "join",  "target",
        "opaque", "sent",       "posted", "balance", "recent"};
    return names[kind];
}

bool record_is_finalize(const struct comm_record *record) {
    return text_order(record->call, "MPI_Finalize") == 0;
}

// Rank 0 is often a master, and then the same for all.
void record_set_peer(struct comm_record *record, uint32_t rank, uint32_t peer) {
    record->form = peer ? PEER_OFFSET : PEER_RANK;
    record->peer = peer ? (int32_t)(peer - rank) : 0;
}

static unsigned flags_of(const struct comm_record *record) {
    return record->form << 4 | record->any << 3 | record->polls << 2 | record->unposted << 1 |
           record->other_receives;
}

static int order_records(const void *left, const void *right) {
    const struct comm_record *a = left, *b = right;
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(a->comm, b->comm);
    order = order ? order : ORDER(a->number, b->number);
    order = order ? order : ORDER(a->counter, b->counter);
    order = order ? order : ORDER(a->peer, b->peer);
    order = order ? order : ORDER(a->tag, b->tag);
    order = order ? order : ORDER(a->bytes, b->bytes);
    order = order ? order : ORDER(flags_of(a), flags_of(b));
    order = order ? order : text_order(a->call, b->call);
    order = order ? order : text_order(a->site, b->site);
    return order ? order : text_order(a->name, b->name);
}

void record_builder_add(struct record_builder *builder, const struct comm_record *record,
                        uint32_t rank) {
    uint64_t hash =
        hash_mix(hash_mix(record->kind, record->comm), record->number + record->counter);
    hash = hash_mix(hash_mix(hash, (uint64_t)record->peer << 32 ^ record->tag),
                    record->bytes + (uintptr_t)record->site);
    for (size_t cursor = 0, at;
         builder->records->count && hash_index_next(&builder->index, hash, &cursor, &at);)
        if (order_records(&builder->records->items[at], record) == 0) {
            rankset_add(&builder->records->items[at].ranks, rank);
            return;
        }
    hash_index_add(&builder->index, hash, builder->records->count);
    struct comm_record *added = ARRAY_ADD(*builder->records);
    *added = *record;
    added->ranks = rankset_range(rank, rank + 1);
}

void record_builder_release(struct record_builder *builder) {
    hash_index_release(&builder->index);
}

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

// Drops the counters between `recorded` ranks, which another report has reconciled.
static void drop_reconciled(record_list *records, size_t from, const rankset *recorded) {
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
    uint64_t counter; // negated on the receiver's side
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

static void take_ends(struct comm_record *record, const rankset *recorded, end_list *ends) {
    AUTO_RANKSET rankset *paired = ranks_with_peer_in(record, recorded);
    RANKSET_EACH (rank, paired) {
        uint32_t peer = record_peer(record, rank);
        *ARRAY_ADD(*ends) = record->kind == RECORD_SENT
                                ? (struct channel_end){peer, rank, record->counter}
                                : (struct channel_end){rank, peer, -record->counter};
    }
    rankset_remove(&record->ranks, paired);
}

static void reconcile_channels(record_list *records, const rankset *recorded,
                               const rankset *inexact) {
    AUTO(record_builder_release) struct record_builder builder = {.records = records};
    end_list ends = {0};
    ARRAY_EACH (record, *records)
        if (record_is_counter(record))
            take_ends(record, recorded, &ends);
    sort_ends(&ends);
    for (size_t i = 0; i < ends.count;) {
        struct channel_end first = ends.items[i];
        struct comm_record unmatched = {.kind = RECORD_UNMATCHED};
        while (i < ends.count && order_ends(&first, &ends.items[i]) == 0)
            unmatched.counter += ends.items[i++].counter;
        record_set_peer(&unmatched, first.receiver, first.sender);
        if (unmatched.counter && !rankset_has(inexact, first.receiver) &&
            !rankset_has(inexact, first.sender))
            record_builder_add(&builder, &unmatched, first.receiver);
    }
    free(ends.items);
}

static bool is_joined(const record_list *records) {
    ARRAY_EACH (record, *records)
        if (!record->ranks || (record > records->items && order_records(record - 1, record) >= 0))
            return false;
    return true;
}

static void join_equal(record_list *records) {
    if (is_joined(records))
        return;
    ARRAY_SORT(*records, order_records);
    AUTO_FREE rankset **sets = NEW(rankset *, records->count);
    size_t kept = 0;
    for (size_t i = 0; i < records->count;) {
        struct comm_record joined = records->items[i];
        size_t count = 0;
        do
            sets[count++] = records->items[i++].ranks;
        while (i < records->count && order_records(&joined, &records->items[i]) == 0);
        joined.ranks = rankset_union(sets, count);
        while (count)
            rankset_release(&sets[--count]);
        if (joined.ranks)
            records->items[kept++] = joined;
    }
    records->count = kept;
}

void records_tidy(record_list *records, const rankset *recorded, const rankset *inexact) {
    join_equal(records);
    reconcile_channels(records, recorded, inexact);
    join_equal(records);
}

const struct comm_record *records_of_comm(const record_list *records, enum record_kind kind,
                                          uint64_t comm, const struct comm_record **end) {
    size_t low = 0;
    for (size_t high = records->count; low < high;) {
        const struct comm_record *middle = &records->items[(low + high) / 2];
        if (middle->kind < kind || (middle->kind == kind && middle->comm < comm))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    size_t last = low;
    while (last < records->count && records->items[last].kind == kind &&
           records->items[last].comm == comm)
        last++;
    *end = records->count ? records->items + last : NULL;
    return records->count ? records->items + low : NULL;
}

void records_release(record_list *records) {
    ARRAY_EACH (record, *records)
        rankset_release(&record->ranks);
    free(records->items);
    *records = (record_list){0};
}

static void tidy_records(struct report *report) {
    records_tidy(&report->records, report->flags[RANK_RECORDED], report->flags[RANK_INEXACT]);
}

// Counters add up, so where two parts share ranks, what one has reconciled must not come again.
static void append_records(struct report *report, const struct report *other) {
    const rankset *own = report->flags[RANK_RECORDED], *theirs = other->flags[RANK_RECORDED];
    bool overlap = rankset_meets(own, theirs);
    if (overlap) {
        tidy_records(report);
        drop_reconciled(&report->records, 0, theirs);
    }
    size_t before = report->records.count;
    ARRAY_EACH (record, other->records) {
        struct comm_record *copy = ARRAY_ADD(report->records);
        *copy = *record;
        copy->ranks = rankset_share(record->ranks);
    }
    if (overlap)
        drop_reconciled(&report->records, before, own);
}

// The ranks whose counters are dropped become inexact, so that their peers' counters are ignored
// too.
static void trim_counters(struct report *report) {
    size_t count = 0;
    ARRAY_EACH (record, report->records)
        count += record_is_counter(record);
    if (count <= report_trim_limit(report, JOB_COUNTER_LIMIT, COUNTER_FLOOR))
        return;
    rankset_list dropped = {0};
    ARRAY_EACH (record, report->records)
        if (record_is_counter(record))
            *ARRAY_ADD(dropped) = TAKE(record->ranks);
    AUTO_RANKSET rankset *ranks = rankset_take_union(&dropped);
    rankset_join(&report->flags[RANK_INEXACT], ranks);
    report_note(report,
                "Ranks had too many different peers: some counts of messages were dropped.");
}

static void trim_all_records(struct report *report) {
    size_t count = 0;
    ARRAY_EACH (record, report->records)
        count += record->ranks != NULL;
    if (count <= report_trim_limit(report, JOB_RECORD_LIMIT, RECORD_FLOOR))
        return;
    records_release(&report->records);
    rankset_release(&report->flags[RANK_RECORDED]);
    report_note(report, "The MPI records were too varied to gather: some hosts' were dropped.");
}

static void trim_records(struct report *report) {
    trim_counters(report);
    trim_all_records(report);
}

static void release_records(struct report *report) {
    records_release(&report->records);
}

const struct section records_section = {
    .append = append_records,
    .tidy = tidy_records,
    .trim = trim_records,
    .release = release_records,
};
