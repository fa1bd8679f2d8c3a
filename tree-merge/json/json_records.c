// The "records" of report.json.
#include "tree-merge/json/emitter.h"
#include "tree-merge/json/getters.h"

static void write_fact(const struct fact *fact, struct buffer *out) {
    put_text(out, "kind", fact_kind_name(fact->kind));
    put_ranks(out, "ranks", fact->ranks);
    put_text(out, "call", fact->call);
    put_text(out, "site", fact->site);
    if (fact->group)
        put_address(out, "group", fact->group);
    put_text(out, "name", fact->name);
    if (fact->number)
        put_number(out, "number", (int64_t)(fact->number & INT64_MAX));
    if (fact->form == PEER_RANK || fact->form == PEER_OFFSET)
        put_number(out, fact->form == PEER_RANK ? "peer" : "peer_offset", fact->peer);
    put_flag(out, "any_peer", fact->form == PEER_ANY);
    if (fact->tag)
        put_number(out, "tag", fact->tag);
    if (fact->bytes)
        put_number(out, "bytes", (int64_t)(fact->bytes & INT64_MAX));
    if (fact->tally)
        put_address(out, "tally", fact->tally);
    put_flag(out, "any", fact->any);
    put_flag(out, "polls", fact->polls);
    put_flag(out, "unposted", fact->unposted);
    put_flag(out, "crowded", fact->crowded);
}

void write_facts(const struct report *report, struct buffer *out) {
    if (!report->facts.count)
        return;
    open_list(out, "records");
    ARRAY_EACH (fact, report->facts) {
        open_entry(out);
        write_fact(fact, out);
    }
    close_list(out);
}

static int32_t get_signed(struct reader *reader, const struct fields *entry, const char *key) {
    int64_t number = fields_get(entry, key).integer;
    if (number < INT32_MIN || number > INT32_MAX)
        reader_fail(reader, key, "expected a number of 32 bits");
    return (int32_t)number;
}

void read_fact(struct reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "kind");
    enum fact_kind kind = 0;
    while (kind < FACT_KIND_COUNT && text_order(name, fact_kind_name(kind)) != 0)
        kind++;
    if (kind == FACT_KIND_COUNT) // of a later version
        return;
    enum peer_form form = has_field(entry, "peer_offset") ? PEER_OFFSET
                          : has_field(entry, "peer")      ? PEER_RANK
                          : get_flag(entry, "any_peer")   ? PEER_ANY
                                                          : PEER_NONE;
    struct fact fact = {
        .kind = kind,
        .form = form,
        .peer = get_signed(reader, entry, form == PEER_OFFSET ? "peer_offset" : "peer"),
        .tag = get_signed(reader, entry, "tag"),
        .group = get_address(reader, entry, "group"),
        .number = get_number(reader, entry, "number", INT64_MAX),
        .bytes = get_number(reader, entry, "bytes", INT64_MAX),
        .tally = get_address(reader, entry, "tally"),
        .call = get_text(reader, entry, "call"),
        .site = get_text(reader, entry, "site"),
        .name = get_text(reader, entry, "name"),
        .any = get_flag(entry, "any"),
        .polls = get_flag(entry, "polls"),
        .unposted = get_flag(entry, "unposted"),
        .crowded = get_flag(entry, "crowded"),
        .ranks = get_ranks(reader, entry, "ranks"),
    };
    if (!fact.call && (fact_is_wait(&fact) || kind == FACT_COLLECTIVE))
        reader_fail(reader, "call", "missing");
    *ARRAY_ADD(reader->report->facts) = fact;
}
