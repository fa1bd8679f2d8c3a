// The "records" of report.json.
#include "tree-merge/json/json_section.h"

static void write_record(const struct comm_record *record, struct buffer *out) {
    put_text(out, "kind", record_kind_name(record->kind));
    put_ranks(out, "ranks", record->ranks);
    put_text(out, "call", record->call);
    put_text(out, "site", record->site);
    if (record->comm)
        put_address(out, "group", record->comm);
    put_text(out, "name", record->name);
    if (record->number)
        put_number(out, "number", (int64_t)(record->number & INT64_MAX));
    if (record->form == PEER_RANK || record->form == PEER_OFFSET)
        put_number(out, record->form == PEER_RANK ? "peer" : "peer_offset", record->peer);
    put_flag(out, "any_peer", record->form == PEER_ANY);
    if (record->tag)
        put_number(out, "tag", record->tag);
    if (record->bytes)
        put_number(out, "bytes", (int64_t)(record->bytes & INT64_MAX));
    if (record->counter)
        put_address(out, "tally", record->counter);
    put_flag(out, "any", record->any);
    put_flag(out, "polls", record->polls);
    put_flag(out, "unposted", record->unposted);
    put_flag(out, "crowded", record->other_receives);
}

static void write_records(const struct json_writer *writer) {
    const struct report *report = writer->report;
    struct buffer *out = writer->out;
    if (!report->records.count)
        return;
    open_list(out, "records");
    ARRAY_EACH (record, report->records) {
        open_entry(out);
        write_record(record, out);
    }
    close_list(out);
}

static int32_t get_signed(struct json_reader *reader, const struct fields *entry, const char *key) {
    int64_t number = fields_get(entry, key).integer;
    if (number < INT32_MIN || number > INT32_MAX)
        reader_fail(reader, key, "expected a number of 32 bits");
    return (int32_t)number;
}

static void read_record(struct json_reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "kind");
    enum record_kind kind = 0;
    while (kind < RECORD_KIND_COUNT && text_order(name, record_kind_name(kind)) != 0)
        kind++;
    if (kind == RECORD_KIND_COUNT) // of a later version
        return;
    enum peer_form form = has_field(entry, "peer_offset") ? PEER_OFFSET
                          : has_field(entry, "peer")      ? PEER_RANK
                          : get_flag(entry, "any_peer")   ? PEER_ANY
                                                          : PEER_NONE;
    struct comm_record record = {
        .kind = kind,
        .form = form,
        .peer = get_signed(reader, entry, form == PEER_OFFSET ? "peer_offset" : "peer"),
        .tag = get_signed(reader, entry, "tag"),
        .comm = get_address(reader, entry, "group"),
        .number = get_number(reader, entry, "number", INT64_MAX),
        .bytes = get_number(reader, entry, "bytes", INT64_MAX),
        .counter = get_address(reader, entry, "tally"),
        .call = get_text(reader, entry, "call"),
        .site = get_text(reader, entry, "site"),
        .name = get_text(reader, entry, "name"),
        .any = get_flag(entry, "any"),
        .polls = get_flag(entry, "polls"),
        .unposted = get_flag(entry, "unposted"),
        .other_receives = get_flag(entry, "crowded"),
        .ranks = get_ranks(reader, entry, "ranks"),
    };
    if (!record.call && (record_is_wait(&record) || kind == RECORD_COLLECTIVE))
        reader_fail(reader, "call", "missing");
    *ARRAY_ADD(reader->report->records) = record;
}

static void read_records(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "records", read_record);
}

const struct json_section records_json = {read_records, write_records};
