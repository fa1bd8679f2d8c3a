// A rank's message queues: its open receives and sends, and the messages that it has not asked for.
#include <inttypes.h>

#include "tree-merge/analysis/claim_text.h"
#include "tree-merge/analysis/mpi/matching.h"
#include "viewer/panes/details.h"

enum { LISTED = 8 };

struct queue_view {
    const struct matching *matching;
    uint32_t rank;
};

// "from rank 4 (tag 3, 8 bytes), MPI_Irecv at a.c:3"
static void add_message(const struct queue_view *view, const struct comm_record *record,
                        const char *direction, struct buffer *text) {
    struct claim claim = {.comm = record->comm, .tag = CLAIMED(record->tag)};
    claim.call = record->started.name
                     ? (struct claimed_call){record->started.name, record->started.site}
                     : (struct claimed_call){record->call, record->site};
    if (claim.call.name && !record_is_probe(record))
        claim.bytes = CLAIMED(record->bytes);
    buffer_format(text, "%s %s (%s), %s", direction, details_peer(record, view->rank).text,
                  claim_envelope_phrase(view->matching->report, &claim).text,
                  claim.call.name ? claim_call_phrase(&claim).text : "line no longer on record");
}

static const char *state_of(const struct queue_entry *entry, const struct comm_record *record) {
    static const char *const states[] = {[MATCH_UNKNOWN] = "not known to be matched",
                                         [MATCH_DONE] = "done",
                                         [MATCH_FOUND] = "matched",
                                         [MATCH_NONE] = "unmatched"};
    if (record->was_wildcard)
        return "done; a wildcard took this";
    return states[entry->contested && !record->done ? MATCH_UNKNOWN : entry->state];
}

// Each of these describes the entry, if it belongs in its queue.

static bool add_receive(const struct queue_view *view, const struct queue_entry *entry,
                        struct buffer *text) {
    const struct comm_record *record = entry_record(view->matching, entry),
                             *message = matching_message(view->matching, entry);
    if (!record_is_receive(record))
        return false;
    add_message(view, record, "from", text);
    buffer_format(text, ": %s", state_of(entry, record));
    if (message && (record->form == PEER_ANY || record->tag == RECORD_ANY_TAG))
        buffer_format(text, ", with tag %d from %s", message->tag,
                      details_peer(message, view->rank).text);
    return true;
}

static bool add_send(const struct queue_view *view, const struct queue_entry *entry,
                     struct buffer *text) {
    const struct comm_record *record = entry_record(view->matching, entry);
    if (!record_is_send(record))
        return false;
    add_message(view, record, "to", text);
    buffer_format(text, ": %s", state_of(entry, record));
    return true;
}

static bool add_unexpected(const struct queue_view *view, const struct queue_entry *entry,
                           struct buffer *text) {
    const struct comm_record *record = entry_record(view->matching, entry);
    if (record->kind == RECORD_UNLISTED) {
        buffer_format(text, "from %s: the record has overflowed, or was read as it changed",
                      details_peer(record, view->rank).text);
        return true;
    }
    if (record->kind != RECORD_UNRECEIVED || (entry->taken >= record->count && !entry->contested))
        return false;
    add_message(view, record, "from", text);
    if (entry->contested)
        buffer_add(text, ", unless a wildcard has it");
    else if (record->count - entry->taken > 1)
        buffer_format(text, ", %" PRIu64 " times", record->count - entry->taken);
    return true;
}

static const struct queue {
    const char *label;
    bool (*add)(const struct queue_view *, const struct queue_entry *, struct buffer *);
} queues[] = {{"Receives", add_receive}, {"Sends", add_send}, {"Unasked", add_unexpected}};

static void put_queue(const struct queue_view *view, const struct queue *queue,
                      struct draw_context *canvas) {
    size_t found = 0;
    ENTRIES_EACH (entry, view->matching, view->rank) {
        AUTO(buffer_release) struct buffer text = {0};
        if (queue->add(view, entry, &text) && found++ < LISTED)
            details_put_field(canvas, found == 1 ? queue->label : "", STYLE_PLAIN, text.data);
    }
    if (found > LISTED)
        details_put_field(canvas, "", STYLE_FAINT,
                          short_format("and %zu more", found - LISTED).text);
}

void details_put_queues(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    if (!rankset_has(report->flags[RANK_ITEMIZED], rank))
        return;
    AUTO(matching_release) struct matching matching;
    matching_init_for(&matching, report, rank);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        put_queue(&(struct queue_view){&matching, rank}, &queues[i], canvas);
    if (rankset_has(report->flags[RANK_INEXACT], rank))
        details_put_field(canvas, "Queues", STYLE_FAINT, "Some messages are not on record.");
}
