#include "tree-merge/model/records/comm_records.h"

#include "common/launch.h"
#include "tree-merge/model/records/channels.h"
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

const char *record_kind_name(enum record_kind kind) {
    static const char *const names[RECORD_KIND_COUNT] = {
        [RECORD_MEMBER] = "member",
        [RECORD_COLLECTIVE] = "collective",
        [RECORD_SEND] = "send",
        [RECORD_RECEIVE] = "receive",
        [RECORD_JOIN] = "join",
        [RECORD_TARGET] = "target",
        [RECORD_LEADER] = "leader",
        [RECORD_OPAQUE] = "opaque",
        [RECORD_OPEN_SEND] = "open_send",
        [RECORD_OPEN_RECEIVE] = "open_receive",
        [RECORD_UNLISTED] = "unlisted",
        [RECORD_UNRECEIVED] = "unreceived",
        [RECORD_SENT] = "sent",
        [RECORD_POSTED] = "posted",
        [RECORD_UNMATCHED] = "balance",
        [RECORD_UNSTARTED_SEND] = "unstarted_send",
        [RECORD_UNSTARTED_RECEIVE] = "unstarted_receive",
        [RECORD_GIVES] = "gives",
        [RECORD_TAKES] = "takes",
        [RECORD_CALL_COUNT] = "call_count",
        [RECORD_CONCURRENT] = "concurrent",
        [RECORD_NULL_BUFFER] = "null_buffer",
        [RECORD_SHARED_REQUEST] = "shared_request",
        [RECORD_LOST_PROBE] = "lost_probe",
        [RECORD_WINDOW_LOCK] = "window_lock",
        [RECORD_COMMS] = "communicators",
        [RECORD_REQUESTS] = "requests",
        [RECORD_LOOP] = "loop",
        [RECORD_RECENT] = "recent",
    };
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

#define BY(comparison) \
    if ((order = (comparison))) \
        return order;

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it is one list
static int order_records(const void *left, const void *right) {
    const struct comm_record *a = left, *b = right;
    int order;
    BY(ORDER(a->kind, b->kind))
#define NUMBER(member, key) BY(ORDER(a->member, b->member))
#define SIGNED NUMBER
#define ADDRESS NUMBER
#define FLAG NUMBER
#define TEXT(member, key) BY(a->member == b->member ? 0 : text_order(a->member, b->member))
#include "tree-merge/model/records/record_fields.def"
    BY(ORDER(a->peer, b->peer))
    BY(ORDER(a->form, b->form))
    return send_log_order(a->log, b->log);
}

size_t record_builder_add(struct record_builder *builder, const struct comm_record *record,
                          uint32_t rank) {
    uint64_t hash =
        hash_mix(hash_mix(record->kind, record->comm), record->number + record->counter);
    hash = hash_mix(hash_mix(hash, (uint64_t)record->peer << 32 ^ record->tag),
                    record->bytes + (record->count << 32) + (uintptr_t)record->site);
    for (size_t cursor = 0, at;
         builder->records->count && hash_index_next(&builder->index, hash, &cursor, &at);)
        if (order_records(&builder->records->items[at], record) == 0) {
            rankset_add(&builder->records->items[at].ranks, rank);
            return at;
        }
    hash_index_add(&builder->index, hash, builder->records->count);
    struct comm_record *added = ARRAY_ADD(*builder->records);
    *added = *record;
    added->ranks = rankset_range(rank, rank + 1);
    return builder->records->count - 1;
}

void record_builder_release(struct record_builder *builder) {
    hash_index_release(&builder->index);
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
    channels_reconcile(records, recorded, inexact);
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

rankset *records_members(const record_list *records, uint64_t comm, uint32_t *size) {
    rankset_list members = {0};
    *size = 0;
    RECORDS_EACH (record, records, RECORD_MEMBER, comm) {
        *ARRAY_ADD(members) = rankset_share(record->ranks);
        *size = record->number;
    }
    return rankset_take_union(&members);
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
        channels_drop_reconciled(&report->records, 0, theirs);
    }
    size_t before = report->records.count;
    ARRAY_EACH (record, other->records) {
        struct comm_record *copy = ARRAY_ADD(report->records);
        *copy = *record;
        copy->ranks = rankset_share(record->ranks);
    }
    if (overlap)
        channels_drop_reconciled(&report->records, before, own);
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
    report_note(report,
                "The MPI records were too varied to gather, so those of some hosts were dropped.");
}

// Whether all members are in the report, and none waits in one of its collectives.
static bool is_at_rest(const record_list *records, uint64_t comm) {
    const struct comm_record *end, *first = records_of_comm(records, RECORD_JOIN, comm, &end);
    uint32_t size;
    AUTO_RANKSET rankset *members = records_members(records, comm, &size);
    return first == end && rankset_count(members) == size;
}

// Of such a communicator, a verdict needs only each member's last collective.
static void trim_history(record_list *records, uint64_t comm) {
    AUTO_RANKSET rankset *seen = NULL;
    const struct comm_record *end, *first = records_of_comm(records, RECORD_COLLECTIVE, comm, &end);
    for (struct comm_record *record = (struct comm_record *)end; record != first;) {
        rankset_remove(&(--record)->ranks, seen);
        rankset_join(&seen, record->ranks);
    }
    RECORDS_EACH (record, records, RECORD_CALL_COUNT, comm)
        rankset_release((rankset **)&record->ranks);
}

static void trim_records(struct report *report) {
    record_list *records = &report->records;
    ARRAY_EACH (record, *records) {
        bool is_first = record == records->items || record[-1].comm != record->comm;
        if (record->kind == RECORD_MEMBER && is_first && is_at_rest(records, record->comm))
            trim_history(records, record->comm);
    }
    channels_shorten_logs(records, report_trim_limit(report, JOB_LOG_LIMIT, LOG_FLOOR));
    join_equal(records);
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
