// The "exceptions" of report.json.
#include "tree-merge/json/json_section.h"

static void read_exception(struct json_reader *reader, const struct fields *entry) {
    struct script_exception exception = {
        .ranks = get_ranks(reader, entry, "ranks"),
        .is_uncaught = get_flag(entry, "uncaught"),
        .type = get_text(reader, entry, "type"),
        .message = get_text(reader, entry, "message"),
        .place = {.function = get_text(reader, entry, "function"),
                  .file = get_text(reader, entry, "file"),
                  .line = get_number(reader, entry, "line", UINT32_MAX),
                  .language = LANGUAGE_PYTHON},
    };
    if (!exception.ranks || !exception.type)
        reader_fail(reader, exception.ranks ? "type" : "ranks", "missing or empty");
    *ARRAY_ADD(reader->report->exceptions) = exception;
}

static void read_exceptions(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "exceptions", read_exception);
}

static void write_exceptions(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    if (!writer->report->exceptions.count)
        return;
    open_list(out, "exceptions");
    ARRAY_EACH (exception, writer->report->exceptions) {
        open_entry(out);
        put_ranks(out, "ranks", exception->ranks);
        put_flag(out, "uncaught", exception->is_uncaught);
        put_text(out, "type", exception->type);
        put_text(out, "message", exception->message);
        put_text(out, "function", exception->place.function);
        put_text(out, "file", exception->place.file);
        if (exception->place.line)
            put_number(out, "line", exception->place.line);
    }
    close_list(out);
}

const struct json_section exceptions_json = {read_exceptions, write_exceptions};
