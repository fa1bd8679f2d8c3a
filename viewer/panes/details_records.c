// What the MPI recorder of one rank says.
#include "tree-merge/analysis/wording.h"
#include "viewer/panes/details.h"

enum { LISTED_WAITS = 8 };

struct short_string details_peer(const struct comm_record *record, uint32_t rank) {
    if (record->form == PEER_ANY)
        return short_format("any rank");
    return record_peer(record, rank) < RANK_LIMIT
               ? short_format("rank %u", record_peer(record, rank))
               : short_format("an unknown rank");
}

static bool is_named(const struct report *report, uint64_t comm) {
    const struct comm_record *end,
        *first = records_of_comm(&report->records, RECORD_MEMBER, comm, &end);
    return comm > RECORD_START && first != end;
}

static void add_envelope(const struct report *report, const struct comm_record *record,
                         struct buffer *text) {
    if (record->tag == RECORD_ANY_TAG)
        buffer_add(text, " (any tag");
    else
        buffer_format(text, " (tag %d", record->tag);
    if (record->bytes)
        buffer_format(text, ", %s", size_phrase(record->bytes).text);
    if (is_named(report, record->comm))
        buffer_format(text, ", on %s", comm_phrase(report, record->comm).text);
    buffer_add(text, ")");
}

// The recorded members of the communicator that do not wait in the same collective.
static rankset *absent_from(const struct report *report, const struct comm_record *join) {
    rankset *absent = NULL;
    const struct comm_record *end, *record;
    for (record = records_of_comm(&report->records, RECORD_MEMBER, join->comm, &end); record != end;
         record++)
        rankset_join(&absent, record->ranks);
    for (record = records_of_comm(&report->records, RECORD_JOIN, join->comm, &end); record != end;
         record++)
        if (record->number == join->number && record->call == join->call)
            rankset_remove(&absent, record->ranks);
    return absent;
}

static void add_collective(const struct report *report, const struct comm_record *record,
                           struct buffer *text) {
    AUTO_RANKSET rankset *absent = absent_from(report, record);
    if (record->started.name)
        buffer_format(text, " (%s%s)", record->started.name,
                      site_phrase(record->started.site).text);
    buffer_format(text, " for %s",
                  is_named(report, record->comm) ? comm_phrase(report, record->comm).text
                  : record->comm <= RECORD_START ? "all ranks"
                                                 : "its communicator");
    if (absent)
        buffer_format(text, "; %s %s not in it", ranks_phrase(absent).text,
                      agree(absent, "is", "are"));
}

// The call is left out if it is that of the wait `before`, which may be NULL.
static void put_wait(const struct report *report, const struct comm_record *record, uint32_t rank,
                     const struct comm_record *before, struct draw_context *canvas) {
    const char *opening = record->polls ? "Polls" : "Waits", *link = record->any ? "or" : "and";
    AUTO(buffer_release) struct buffer text = {0};
    if (!before || before->call != record->call || before->site != record->site ||
        record->kind == RECORD_OPAQUE)
        buffer_format(&text, " in %s%s", record->call, site_phrase(record->site).text);
    if (record->kind == RECORD_RECEIVE)
        buffer_format(&text, " for a message from %s", details_peer(record, rank).text);
    else if (record->kind == RECORD_SEND)
        buffer_format(&text, " for %s to receive", details_peer(record, rank).text);
    else if (record->kind == RECORD_TARGET)
        buffer_format(&text, " for %s to serve a window", details_peer(record, rank).text);
    else if (record->kind == RECORD_LEADER)
        buffer_format(&text, " for %s as the remote leader", details_peer(record, rank).text);
    else if (record->kind == RECORD_JOIN)
        add_collective(report, record, &text);
    if (record->kind == RECORD_RECEIVE || record->kind == RECORD_SEND)
        add_envelope(report, record, &text);
    details_put_field(canvas, before ? link : opening, STYLE_WARNING, text.data + 1);
}

void details_put_waits(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    const struct comm_record *before = NULL;
    size_t found = 0;
    ARRAY_EACH (record, report->records) {
        if (!record_is_wait(record) || record->done || !rankset_has(record->ranks, rank) ||
            found++ >= LISTED_WAITS)
            continue;
        put_wait(report, record, rank, before, canvas);
        before = record;
    }
    if (found > LISTED_WAITS)
        details_put_field(canvas, "", STYLE_FAINT,
                          short_format("and %zu more", found - LISTED_WAITS).text);
}

static int order_by_age(const void *left, const void *right) {
    return ORDER(((const struct comm_record *)left)->number,
                 ((const struct comm_record *)right)->number);
}

void details_put_recent(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    record_list calls = {0};
    ARRAY_EACH (record, report->records)
        if (record->kind == RECORD_RECENT && record->call && rankset_has(record->ranks, rank))
            *ARRAY_ADD(calls) = *record;
    ARRAY_SORT(calls, order_by_age);
    ARRAY_EACH (record, calls) {
        AUTO(buffer_release) struct buffer text = {0};
        buffer_format(&text, "%s%s", record->call, site_phrase(record->site).text);
        if (record->form != PEER_NONE) {
            buffer_format(&text, " with %s", details_peer(record, rank).text);
            add_envelope(report, record, &text);
        }
        details_put_field(canvas, record == calls.items ? "Latest" : "before", STYLE_PLAIN,
                          text.data);
    }
    free(calls.items);
}
