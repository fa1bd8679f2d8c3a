// The "causes" of report.json's verdict, with their claims.
#include "tree-merge/json/json_fields.h"
#include "tree-merge/json/json_section.h"

static const struct json_field cause_fields[] = {
    JSON_FIELD(struct cause, suspects, "suspects", RANKS),
    JSON_FIELD(struct cause, certain, "certain", FLAG),
    JSON_FIELD(struct cause, doubt, "doubt", TEXT),
    {0}};

#define FIELD(member, key, type) JSON_FIELD(struct claim, member, key, type)
static const struct json_field claim_fields[] = {FIELD(ranks, "ranks", RANKS),
                                                 FIELD(peers, "peers", RANKS),
                                                 FIELD(any_peer, "any_peer", FLAG),
                                                 FIELD(polls, "polls", FLAG),
                                                 FIELD(call.name, "call", TEXT),
                                                 FIELD(call.site, "site", TEXT),
                                                 FIELD(call.function, "function", TEXT),
                                                 FIELD(callee, "callee", TEXT),
                                                 FIELD(started.name, "started_call", TEXT),
                                                 FIELD(started.site, "started_site", TEXT),
                                                 FIELD(comm, "group", ADDRESS),
                                                 FIELD(number, "number", CLAIMED),
                                                 FIELD(root, "root", CLAIMED),
                                                 FIELD(tag, "tag", CLAIMED),
                                                 FIELD(count, "count", CLAIMED),
                                                 FIELD(datatype, "datatype", TEXT),
                                                 FIELD(bytes, "bytes", CLAIMED),
                                                 FIELD(other_bytes, "other_bytes", CLAIMED),
                                                 FIELD(operation, "operation", TEXT),
                                                 FIELD(microseconds, "microseconds", CLAIMED),
                                                 FIELD(object, "object", TEXT),
                                                 FIELD(detail, "detail", TEXT),
                                                 {0}};

static void put_cause(struct buffer *out, const struct cause *cause) {
    put_text(out, "kind", cause_kind_name(cause->kind));
    put_fields(out, cause_fields, cause);
    put_key(out, "claims");
    buffer_add(out, "[");
    ARRAY_EACH (claim, cause->claims) {
        buffer_add(out, claim == cause->claims.items ? "\n      {" : ",\n      {");
        put_text(out, "kind", claim_kind_name(claim->kind));
        put_fields(out, claim_fields, claim);
        buffer_add(out, "}");
    }
    buffer_add(out, "]");
}

void put_causes(struct buffer *out, const cause_list *causes) {
    if (!causes->count)
        return;
    put_key(out, "causes");
    buffer_add(out, "[");
    ARRAY_EACH (cause, *causes) {
        open_entry(out);
        put_cause(out, cause);
    }
    close_list(out);
}

// Kinds of a later version are skipped.
static void read_claim(struct json_reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "kind");
    cause_list *causes = &reader->report->causes;
    for (enum claim_kind kind = 0; kind < CLAIM_KIND_COUNT; kind++)
        if (text_order(name, claim_kind_name(kind)) == 0)
            get_fields(reader, entry, claim_fields,
                       cause_add_claim(&causes->items[causes->count - 1], (struct claim){kind}));
}

static void read_cause(struct json_reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "kind");
    size_t position = reader->entry;
    for (enum cause_kind kind = 0; kind < CAUSE_KIND_COUNT; kind++) {
        if (text_order(name, cause_kind_name(kind)) != 0)
            continue;
        struct cause *cause = ARRAY_ADD(reader->report->causes);
        cause->kind = kind;
        get_fields(reader, entry, cause_fields, cause);
        read_list(reader, entry, "claims", read_claim);
    }
    reader->list = "causes";
    reader->entry = position;
}

void get_causes(struct json_reader *reader, const struct fields *verdict) {
    read_list(reader, verdict, "causes", read_cause);
}
