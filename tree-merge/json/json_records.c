// The "records" of report.json, and the "send_logs" that they refer to.
#include "tree-merge/json/json_fields.h"
#include "tree-merge/json/json_section.h"

static const struct json_field record_fields[] = {
    JSON_FIELD(struct comm_record, ranks, "ranks", RANKS),
#define NUMBER(member, key) JSON_FIELD(struct comm_record, member, key, NUMBER),
#define SIGNED(member, key) JSON_FIELD(struct comm_record, member, key, SIGNED),
#define ADDRESS(member, key) JSON_FIELD(struct comm_record, member, key, ADDRESS),
#define FLAG(member, key) JSON_FIELD(struct comm_record, member, key, FLAG),
#define TEXT(member, key) JSON_FIELD(struct comm_record, member, key, TEXT),
#include "tree-merge/model/records/record_fields.def"
    {0}};

static const struct json_field send_fields[] = {
    JSON_FIELD(struct logged_send, comm, "group", ADDRESS),
    JSON_FIELD(struct logged_send, tag, "tag", SIGNED),
    JSON_FIELD(struct logged_send, bytes, "bytes", NUMBER),
    JSON_FIELD(struct logged_send, count, "count", NUMBER),
    JSON_FIELD(struct logged_send, call, "call", TEXT),
    JSON_FIELD(struct logged_send, site, "site", TEXT),
    JSON_FIELD(struct logged_send, function, "function", TEXT),
    {0}};

static void write_log(const struct send_log *log, struct buffer *out) {
    open_entry(out);
    put_key(out, "sends");
    for (size_t i = 0; i < log->count; i++) {
        buffer_add(out, i ? ", {" : "[{");
        put_fields(out, send_fields, &log->sends[i]);
        buffer_add(out, "}");
    }
    buffer_add(out, "]");
}

static void write_record(const struct comm_record *record, struct log_numbers *logs,
                         struct buffer *out) {
    put_text(out, "kind", record_kind_name(record->kind));
    put_fields(out, record_fields, record);
    if (record->form == PEER_RANK || record->form == PEER_OFFSET)
        put_number(out, record->form == PEER_RANK ? "peer" : "peer_offset", record->peer);
    put_flag(out, "any_peer", record->form == PEER_ANY);
    if (record->log)
        put_number(out, "log", (int64_t)log_numbers_find(logs, record->log));
}

static void write_records(const struct json_writer *writer) {
    const struct report *report = writer->report;
    struct buffer *out = writer->out;
    AUTO(log_numbers_release) struct log_numbers logs = {0};
    if (!report->records.count)
        return;
    open_list(out, "records");
    ARRAY_EACH (record, report->records) {
        open_entry(out);
        write_record(record, &logs, out);
    }
    close_list(out);
    if (!logs.list.count)
        return;
    open_list(out, "send_logs");
    ARRAY_EACH (log, logs.list)
        write_log(*log, out);
    close_list(out);
}

static void read_log(struct json_reader *reader, const struct fields *entry) {
    struct logged_send sends[SEND_LOG_LIMIT] = {0};
    struct value list = get_list(reader, entry, "sends");
    AUTO_FIELDS send = {0};
    size_t count = 0;
    while (count < SEND_LOG_LIMIT && value_shift(&list, &send).kind) {
        get_fields(reader, &send, send_fields, &sends[count]);
        if (!sends[count++].count)
            reader_fail(reader, "count", "missing or 0");
    }
    *ARRAY_ADD(reader->send_logs) = send_log_intern(sends, count);
}

static void read_peer(struct json_reader *reader, const struct fields *entry,
                      struct comm_record *record) {
    record->form = has_field(entry, "peer_offset") ? PEER_OFFSET
                   : has_field(entry, "peer")      ? PEER_RANK
                   : get_flag(entry, "any_peer")   ? PEER_ANY
                                                   : PEER_NONE;
    record->peer = get_signed(reader, entry, record->form == PEER_OFFSET ? "peer_offset" : "peer");
}

static void read_record(struct json_reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "kind");
    struct comm_record record = {0};
    while (record.kind < RECORD_KIND_COUNT && text_order(name, record_kind_name(record.kind)) != 0)
        record.kind++;
    if (record.kind == RECORD_KIND_COUNT) // of a later version
        return;
    get_fields(reader, entry, record_fields, &record);
    read_peer(reader, entry, &record);
    if (record.kind == RECORD_SENT && has_field(entry, "log")) {
        uint64_t log = get_number(reader, entry, "log", INT64_MAX);
        if (log < reader->send_logs.count)
            record.log = reader->send_logs.items[log];
        else
            reader_fail(reader, "log", "there is none of that number");
    }
    if (!record.call && (record_is_wait(&record) || record.kind == RECORD_COLLECTIVE))
        reader_fail(reader, "call", "missing");
    *ARRAY_ADD(reader->report->records) = record;
}

static void read_records(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "send_logs", read_log);
    read_list(reader, document, "records", read_record);
    free(reader->send_logs.items);
}

const struct json_section records_json = {read_records, write_records};
