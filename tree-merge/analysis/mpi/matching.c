#include "tree-merge/analysis/mpi/matching.h"

#include "tree-merge/analysis/mpi/stretches.h"

// A rank's messages, by sender and then in the order of sending.
struct messages {
    struct queue_entry *begin, *end;
};

// The work on one rank.
struct matcher {
    struct matching *matching;
    uint32_t rank;
    struct messages messages;
    ARRAY(struct queue_entry *) receives; // in the order of posting
    const struct comm_record *chooser;    // the last wildcard that had a choice
    bool has_doubt;                       // some receive has depended on such a choice
    uint64_t checked_comm;                // the last whose members were checked, and the answer
    bool members_are_exact;
};

static bool is_message(const struct comm_record *record) {
    return record->kind == RECORD_UNLISTED || record->kind == RECORD_UNRECEIVED;
}

bool record_is_probe(const struct comm_record *record) {
    return record->unposted && !record->started.name && record->call &&
           text_ends(record->call, "robe");
}

// Returns how many there are.
static uint32_t number_stretches(struct matching *matching, const bool *starts) {
    uint32_t count = 0;
    matching->stretch = NEW(uint32_t, matching->report->size);
    for (uint32_t rank = 0; rank < matching->report->size; rank++)
        matching->stretch[rank] = (count += starts[rank]) - 1;
    return count;
}

static void index_entry(struct matching *matching, uint32_t stretch, uint32_t record) {
    if (matching->entries)
        matching->entries[matching->first[stretch + 1]++].record = record;
    else
        matching->first[stretch + 2]++;
}

// Counts each stretch's records or, once there is room, makes their entries.
static void index_pass(struct matching *matching, const rankset *only) {
    const record_list *records = &matching->report->records;
    const uint32_t *stretch = matching->stretch;
    ARRAY_EACH (record, *records) {
        if (!record_is_queued(record))
            continue;
        AUTO_RANKSET rankset *ranks =
            only ? rankset_intersection(record->ranks, only) : rankset_share(record->ranks);
        size_t count;
        for (const struct run *run = rankset_runs(ranks, &count); count--; run++)
            if (run->stride == 1)
                for (uint32_t at = stretch[run->first]; at <= stretch[run->last]; at++)
                    index_entry(matching, at, record - records->items);
            else
                for (uint32_t rank = run->first; rank <= run->last; rank += run->stride)
                    index_entry(matching, stretch[rank], record - records->items);
    }
}

// Counts are kept two places up, so that filling in leaves the start of each stretch's entries.
static void index_records(struct matching *matching, uint32_t stretches, const rankset *only) {
    uint32_t *first = matching->first = NEW(uint32_t, stretches + 2);
    index_pass(matching, only);
    for (uint32_t i = 0; i < stretches; i++)
        first[i + 2] += first[i + 1];
    matching->entries = NEW(struct queue_entry, first[stretches + 1] + 1);
    index_pass(matching, only);
}

static uint32_t sender_of(const struct matching *matching, const struct queue_entry *message,
                          uint32_t receiver) {
    return record_peer(entry_record(matching, message), receiver);
}

static int order_messages(const void *left, const void *right, void *context) {
    const struct matcher *matcher = context;
    const struct comm_record *a = entry_record(matcher->matching, left),
                             *b = entry_record(matcher->matching, right);
    int order = ORDER(record_peer(a, matcher->rank), record_peer(b, matcher->rank));
    return order ? order : ORDER(a->number, b->number);
}

// A probe sees only what the posted receives have left.
static int order_receives(const void *left, const void *right, void *context) {
    const struct comm_record *a = entry_record(context, *(struct queue_entry *const *)left),
                             *b = entry_record(context, *(struct queue_entry *const *)right);
    int order = ORDER(record_is_probe(a), record_is_probe(b));
    return order ? order : ORDER(a->number, b->number);
}

// The first message whose sender is at least `sender`. Messages come last among a rank's entries.
static struct queue_entry *first_from(const struct matching *matching, uint32_t receiver,
                                      uint32_t sender) {
    struct queue_entry *low = entries_begin(matching, receiver);
    for (struct queue_entry *high = entries_end(matching, receiver); low < high;) {
        struct queue_entry *middle = low + (high - low) / 2;
        if (is_message(entry_record(matching, middle)) &&
            sender_of(matching, middle, receiver) >= sender)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct messages messages_from(const struct matching *matching, uint32_t receiver,
                                     uint32_t sender) {
    struct messages found = {first_from(matching, receiver, sender)};
    struct queue_entry *limit = entries_end(matching, receiver);
    for (found.end = found.begin;
         found.end < limit && sender_of(matching, found.end, receiver) == sender;)
        found.end++;
    return found;
}

static bool are_all_listed(const struct matching *matching, struct messages messages) {
    for (const struct queue_entry *entry = messages.begin; entry < messages.end; entry++)
        if (entry_record(matching, entry)->kind == RECORD_UNLISTED)
            return false;
    return true;
}

static bool is_exact(const struct matching *matching, uint32_t rank) {
    return rank < matching->report->size && matching->is_exact[rank];
}

static bool are_members_exact(struct matcher *matcher, uint64_t comm) {
    if (matcher->checked_comm != comm) {
        uint32_t size;
        AUTO_RANKSET rankset *members =
            records_members(&matcher->matching->report->records, comm, &size);
        matcher->checked_comm = comm;
        matcher->members_are_exact = rankset_count(members) == size;
        RANKSET_EACH (member, members)
            matcher->members_are_exact &= matcher->matching->is_exact[member];
    }
    return matcher->members_are_exact;
}

static bool fits(const struct matcher *matcher, const struct comm_record *receive,
                 const struct queue_entry *entry) {
    const struct comm_record *message = entry_record(matcher->matching, entry);
    return message->kind == RECORD_UNRECEIVED && message->comm == receive->comm &&
           (receive->tag == RECORD_ANY_TAG || receive->tag == message->tag) &&
           (receive->form == PEER_ANY ||
            record_peer(receive, matcher->rank) == record_peer(message, matcher->rank));
}

// Whether the rank waits for a later receive that names this message's sender.
static bool is_wanted_later(const struct matcher *matcher, size_t position,
                            const struct queue_entry *message) {
    for (size_t i = position + 1; i < matcher->receives.count; i++) {
        const struct comm_record *later =
            entry_record(matcher->matching, matcher->receives.items[i]);
        if (later->kind == RECORD_RECEIVE && later->form != PEER_ANY &&
            fits(matcher, later, message))
            return true;
    }
    return false;
}

// Of several senders' messages, a wildcard is given one that explains why the rank still waits.
static struct queue_entry *choose(struct matcher *matcher, size_t position,
                                  struct messages messages, bool is_known) {
    const struct matching *matching = matcher->matching;
    const struct comm_record *receive = entry_record(matching, matcher->receives.items[position]);
    struct queue_entry *chosen = NULL, *last = NULL;
    bool had_choice = !is_known;
    for (struct queue_entry *entry = messages.begin; entry < messages.end; entry++) {
        bool is_behind = last && sender_of(matching, last, matcher->rank) ==
                                     sender_of(matching, entry, matcher->rank);
        if (is_behind || entry->taken >= entry_record(matching, entry)->count ||
            !fits(matcher, receive, entry))
            continue;
        had_choice |= last != NULL;
        if (!chosen || is_wanted_later(matcher, position, entry))
            chosen = entry;
        last = entry;
    }
    if (!chosen || !had_choice || record_is_probe(receive))
        return chosen;
    matcher->chooser = receive;
    for (struct queue_entry *entry = messages.begin; entry < messages.end; entry++)
        entry->contested |= fits(matcher, receive, entry);
    return chosen;
}

// Wildcards that are alike take the same messages between them, whichever takes which.
static bool depends_on_choice(const struct matcher *matcher, const struct comm_record *receive,
                              struct messages messages) {
    const struct comm_record *chooser = matcher->chooser;
    if (!chooser || (!matcher->has_doubt && receive->form == PEER_ANY &&
                     receive->comm == chooser->comm && receive->tag == chooser->tag))
        return false;
    for (const struct queue_entry *entry = messages.begin; entry < messages.end; entry++)
        if (entry->contested && fits(matcher, receive, entry))
            return true;
    return false;
}

static void match_receive(struct matcher *matcher, size_t position) {
    struct matching *matching = matcher->matching;
    struct queue_entry *entry = matcher->receives.items[position];
    const struct comm_record *receive = entry_record(matching, entry);
    uint32_t sender = record_peer(receive, matcher->rank);
    bool from_any = receive->form == PEER_ANY;
    struct messages messages =
        from_any ? matcher->messages : messages_from(matching, matcher->rank, sender);
    bool is_known =
        matching->is_exact[matcher->rank] && are_all_listed(matching, messages) &&
        (from_any ? are_members_exact(matcher, receive->comm) : is_exact(matching, sender));
    entry->contested = depends_on_choice(matcher, receive, messages);
    matcher->has_doubt |= entry->contested;
    struct queue_entry *message = choose(matcher, position, messages, is_known);
    entry->message = message ? message - matching->entries : UINT32_MAX;
    if (message && !record_is_probe(receive))
        message->taken++;
    entry->state = receive->done ? MATCH_DONE
                   : message     ? (entry->contested ? MATCH_UNKNOWN : MATCH_FOUND)
                   : is_known    ? MATCH_NONE
                                 : MATCH_UNKNOWN;
}

// If the wildcards have taken all that they could choose from, the choice has made no difference.
static void settle_contests(struct matcher *matcher) {
    bool matters = matcher->has_doubt;
    for (struct queue_entry *entry = matcher->messages.begin; entry < matcher->messages.end;
         entry++)
        matters |= entry->contested && entry->taken < entry_record(matcher->matching, entry)->count;
    for (struct queue_entry *entry = matcher->messages.begin; entry < matcher->messages.end;
         entry++)
        entry->contested &= matters;
}

static void match_receives(struct matcher *matcher, uint32_t rank) {
    struct matching *matching = matcher->matching;
    struct queue_entry *entry = entries_begin(matching, rank), *end = entries_end(matching, rank);
    matcher->rank = rank;
    matcher->receives.count = 0;
    matcher->chooser = NULL;
    matcher->has_doubt = false;
    for (; entry < end && !is_message(entry_record(matching, entry)); entry++)
        if (record_is_receive(entry_record(matching, entry)))
            matcher->receives.items[matcher->receives.count++] = entry;
    matcher->messages = (struct messages){entry, end};
    if (end - entry > 1)
        qsort_r(entry, end - entry, sizeof *entry, order_messages, matcher);
    // Without messages, their order does not matter.
    if (matcher->receives.count > 1 && entry < end)
        qsort_r(matcher->receives.items, matcher->receives.count, sizeof(struct queue_entry *),
                order_receives, matching);
    for (size_t i = 0; i < matcher->receives.count; i++)
        match_receive(matcher, i);
    if (matcher->chooser)
        settle_contests(matcher);
}

static bool could_be(const struct comm_record *send, const struct comm_record *message) {
    const char *site = send->started.name ? send->started.site : send->site;
    return message->comm == send->comm && message->tag == send->tag &&
           (!message->call || (message->bytes == send->bytes && message->site == site));
}

static uint64_t count_later_twins(const struct matching *matching, uint32_t rank,
                                  const struct comm_record *send) {
    uint64_t count = 0;
    ENTRIES_EACH (entry, matching, rank) {
        const struct comm_record *other = entry_record(matching, entry);
        if (other->kind > RECORD_OPEN_SEND)
            break;
        count += record_is_send(other) && other->number > send->number &&
                 other->form == send->form && other->peer == send->peer &&
                 other->comm == send->comm && other->tag == send->tag &&
                 other->bytes == send->bytes && other->started.site == send->started.site;
    }
    return count;
}

// The send's message is found by counting back from the newest.
static enum match_state match_send(const struct matching *matching, uint32_t rank,
                                   const struct comm_record *send) {
    uint32_t receiver = record_peer(send, rank);
    if (send->done)
        return MATCH_DONE;
    if (!matching->is_exact[rank] || !is_exact(matching, receiver))
        return MATCH_UNKNOWN;
    struct messages messages = messages_from(matching, receiver, rank);
    if (!are_all_listed(matching, messages))
        return MATCH_UNKNOWN;
    uint64_t later = messages.begin < messages.end ? count_later_twins(matching, rank, send) : 0;
    for (const struct queue_entry *entry = messages.end; entry-- > messages.begin;) {
        const struct comm_record *message = entry_record(matching, entry);
        if (!could_be(send, message))
            continue;
        if (later < message->count)
            return entry->contested                        ? MATCH_UNKNOWN
                   : later + entry->taken < message->count ? MATCH_NONE
                                                           : MATCH_FOUND;
        later -= message->count;
    }
    return MATCH_DONE;
}

static void match_sends(const struct matching *matching, uint32_t rank) {
    for (struct queue_entry *entry = entries_begin(matching, rank),
                            *end = entries_end(matching, rank);
         entry < end; entry++)
        if (record_is_send(entry_record(matching, entry)))
            entry->state = match_send(matching, rank, entry_record(matching, entry));
}

// With `only`, which must all be `apart`, the entries of other ranks are left out.
static void match(struct matching *matching, const struct report *report, const rankset *apart,
                  const rankset *only) {
    *matching = (struct matching){.report = report, .is_exact = NEW(bool, report->size)};
    AUTO_RANKSET rankset *exact =
        rankset_difference(report->flags[RANK_ITEMIZED], report->flags[RANK_INEXACT]);
    size_t count;
    for (const struct run *run = rankset_runs(exact, &count); count--; run++)
        for (uint32_t rank = run->first; rank <= run->last; rank += run->stride)
            matching->is_exact[rank] = true;
    AUTO_FREE bool *starts =
        only ? stretches_of(report, only) : stretches_find(report, exact, apart);
    index_records(matching, number_stretches(matching, starts), only);
    AUTO_FREE struct queue_entry **room = NEW(struct queue_entry *, report->records.count);
    struct matcher matcher = {.matching = matching, .receives.items = room};
    for (uint32_t rank = 0; rank < report->size; rank++)
        if (!matching_repeats(matching, rank))
            match_receives(&matcher, rank);
    for (uint32_t rank = 0; rank < report->size; rank++)
        if (!matching_repeats(matching, rank))
            match_sends(matching, rank);
}

void matching_init(struct matching *matching, const struct report *report, const rankset *apart) {
    match(matching, report, apart, NULL);
}

void matching_init_for(struct matching *matching, const struct report *report, uint32_t rank) {
    AUTO_RANKSET rankset *ranks = rankset_range(rank, rank + 1);
    ARRAY_EACH (record, report->records)
        if (record_is_send(record) && rankset_has(record->ranks, rank) &&
            record_peer(record, rank) < report->size)
            rankset_add(&ranks, record_peer(record, rank));
    match(matching, report, NULL, ranks);
}

void matching_release(struct matching *matching) {
    free(matching->stretch);
    free(matching->first);
    free(matching->entries);
    free(matching->is_exact);
}

const struct comm_record *matching_message(const struct matching *matching,
                                           const struct queue_entry *receive) {
    if (!record_is_receive(entry_record(matching, receive)) || receive->message == UINT32_MAX)
        return NULL;
    const struct queue_entry *message = &matching->entries[receive->message];
    return message->contested || receive->contested ? NULL : entry_record(matching, message);
}

bool matching_is_left_over(const struct matching *matching, const struct queue_entry *entry) {
    const struct comm_record *record = entry_record(matching, entry);
    return record->kind == RECORD_UNRECEIVED && !entry->contested && entry->taken < record->count;
}
