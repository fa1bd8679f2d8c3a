// What the flight recorder of one rank says.
#include "tree-merge/analysis/finding.h"
#include "viewer/panes/details.h"

enum { LISTED_WAITS = 8 };

static struct phrase peer_phrase(const struct fact *fact, uint32_t rank) {
    if (fact->form == PEER_ANY)
        return phrase_format("any rank");
    return fact_peer(fact, rank) < RANK_LIMIT ? phrase_format("rank %u", fact_peer(fact, rank))
                                              : phrase_format("an unknown rank");
}

static bool is_named(const struct report *report, uint64_t group) {
    const struct fact *end, *first = facts_of_group(&report->facts, FACT_MEMBER, group, &end);
    return group > FACT_START && first != end;
}

static void add_envelope(const struct report *report, const struct fact *fact,
                         struct buffer *text) {
    if (fact->tag == FACT_ANY_TAG)
        buffer_add(text, " (any tag");
    else
        buffer_format(text, " (tag %d", fact->tag);
    if (fact->bytes)
        buffer_format(text, ", %s", phrase_bytes(fact->bytes).text);
    if (is_named(report, fact->group))
        buffer_format(text, ", on %s", group_phrase(report, fact->group).text);
    buffer_add(text, ")");
}

// The recorded members of the group that do not wait in the same collective.
static rankset *absent_from(const struct report *report, const struct fact *join) {
    rankset *absent = NULL;
    const struct fact *end, *fact;
    for (fact = facts_of_group(&report->facts, FACT_MEMBER, join->group, &end); fact != end; fact++)
        rankset_join(&absent, fact->ranks);
    for (fact = facts_of_group(&report->facts, FACT_JOIN, join->group, &end); fact != end; fact++)
        if (fact->number == join->number && fact->call == join->call)
            rankset_remove(&absent, fact->ranks);
    return absent;
}

static void add_meeting(const struct report *report, const struct fact *fact, struct buffer *text) {
    AUTO_RANKSET rankset *absent = absent_from(report, fact);
    buffer_format(text, " for %s",
                  is_named(report, fact->group) ? group_phrase(report, fact->group).text
                  : fact->group <= FACT_START   ? "all ranks"
                                                : "its communicator");
    if (absent)
        buffer_format(text, "; %s %s not in it", ranks_phrase(absent).text,
                      agree(absent, "is", "are"));
}

// The call is left out if it is that of the wait `before`, which may be NULL.
static void put_wait(const struct report *report, const struct fact *fact, uint32_t rank,
                     const struct fact *before, struct pen *pen) {
    const char *opening = fact->polls ? "Polls" : "Waits", *link = fact->any ? "or" : "and";
    AUTO(buffer_release) struct buffer text = {0};
    if (!before || before->call != fact->call || before->site != fact->site ||
        fact->kind == FACT_OPAQUE)
        buffer_format(&text, " in %s%s", fact->call, fact_site_phrase(fact).text);
    if (fact->kind == FACT_RECEIVE)
        buffer_format(&text, " for a message from %s", peer_phrase(fact, rank).text);
    else if (fact->kind == FACT_SEND)
        buffer_format(&text, " for %s to receive", peer_phrase(fact, rank).text);
    else if (fact->kind == FACT_TARGET)
        buffer_format(&text, " for %s to serve a window", peer_phrase(fact, rank).text);
    else if (fact->kind == FACT_JOIN)
        add_meeting(report, fact, &text);
    if (fact->kind == FACT_RECEIVE || fact->kind == FACT_SEND)
        add_envelope(report, fact, &text);
    details_put_field(pen, before ? link : opening, STYLE_WARNING, text.data + 1);
}

void details_put_waits(const struct report *report, uint32_t rank, struct pen *pen) {
    const struct fact *before = NULL;
    size_t found = 0;
    ARRAY_EACH (fact, report->facts) {
        if (!fact_is_wait(fact) || !rankset_has(fact->ranks, rank) || found++ >= LISTED_WAITS)
            continue;
        put_wait(report, fact, rank, before, pen);
        before = fact;
    }
    if (found > LISTED_WAITS)
        details_put_field(pen, "", STYLE_FAINT,
                          phrase_format("and %zu more", found - LISTED_WAITS).text);
}

static int order_by_age(const void *left, const void *right) {
    return ORDER(((const struct fact *)left)->number, ((const struct fact *)right)->number);
}

void details_put_recent(const struct report *report, uint32_t rank, struct pen *pen) {
    fact_list calls = {0};
    ARRAY_EACH (fact, report->facts)
        if (fact->kind == FACT_RECENT && fact->call && rankset_has(fact->ranks, rank))
            *ARRAY_ADD(calls) = *fact;
    ARRAY_SORT(calls, order_by_age);
    ARRAY_EACH (fact, calls) {
        AUTO(buffer_release) struct buffer text = {0};
        buffer_format(&text, "%s%s", fact->call, fact_site_phrase(fact).text);
        if (fact->form != PEER_NONE) {
            buffer_format(&text, " with %s", peer_phrase(fact, rank).text);
            add_envelope(report, fact, &text);
        }
        details_put_field(pen, fact == calls.items ? "Latest" : "before", STYLE_PLAIN, text.data);
    }
    free(calls.items);
}
