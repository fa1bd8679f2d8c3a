// The "failures" of report.json.
#include "tree-merge/json/json_section.h"

static void read_failure(struct json_reader *reader, const struct fields *entry) {
    struct failure failure = {
        .trigger = get_trigger(reader, entry, reader->report->trigger),
        .signal = get_text(reader, entry, "signal"),
        .exit_reason = exit_reason_parse(get_text(reader, entry, "deed")),
        .node = has_field(entry, "node") ? get_node(reader, entry, "node") : ROOT,
        .ranks = get_ranks(reader, entry, "ranks"),
        .time = get_time(reader, entry, "time_us"),
        .cause = get_text(reader, entry, "cause"),
        .source = get_text(reader, entry, "source"),
        .message = get_text(reader, entry, "message"),
        .message_rank = get_number(reader, entry, "message_rank", RANK_LIMIT),
        .message_site = get_text(reader, entry, "message_site"),
        .call_offset = get_address(reader, entry, "call_offset"),
        .causes_differ = get_flag(entry, "causes_differ"),
    };
    if (!failure.ranks)
        reader_fail(reader, "ranks", "missing or empty");
    get_variables(reader, entry, rankset_first(failure.ranks));
    *ARRAY_ADD(reader->report->failures) = failure;
}

static void read_failures(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "failures", read_failure);
}

static void write_failures(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "failures");
    ARRAY_EACH (failure, writer->report->failures) {
        open_entry(out);
        put_ranks(out, "ranks", failure->ranks);
        put_text(out, "trigger", trigger_name(failure->trigger));
        put_text(out, "signal", failure->signal);
        put_text(out, "deed", failure->exit_reason.text);
        if (failure->node != ROOT)
            put_number(out, "node", writer_node_id(writer, failure->node));
        put_text(out, "cause", failure->cause);
        put_flag(out, "causes_differ", failure->causes_differ);
        put_text(out, "source", failure->source);
        put_text(out, "message", failure->message);
        if (failure->message)
            put_number(out, "message_rank", failure->message_rank);
        put_text(out, "message_site", failure->message_site);
        if (failure->call_offset)
            put_address(out, "call_offset", failure->call_offset);
        put_number(out, "time_us", failure->time / 1000);
        put_variables(writer, rankset_first(failure->ranks));
    }
    close_list(out);
}

const struct json_section failures_json = {read_failures, write_failures};
