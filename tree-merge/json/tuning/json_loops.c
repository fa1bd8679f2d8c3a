// The "loops" of report.json.
#include "tree-merge/json/json_section.h"

#define AMOUNT_LIMIT (INT64_MAX >> 2)

static void write_loop(const struct hot_loop *loop, struct buffer *out) {
    open_entry(out);
    put_text(out, "file", loop->file);
    put_number(out, "line", loop->line);
    put_number(out, "last_line", loop->last_line);
    put_text(out, "function", loop->function);
    put_text(out, "inlined_into", loop->inlined_into);
    put_text(out, "source", loop->source);
    put_number(out, "samples", (int64_t)MIN(loop->samples, AMOUNT_LIMIT));
    put_text(out, "compiler", loop->compiler);
    put_text(out, "verdict", loop_verdict_name(loop->verdict));
    put_text(out, "remark", loop->remark);
}

static void write_loops(const struct json_writer *writer) {
    const struct hot_loops *loops = &writer->report->loops;
    if (!loops->were_sought)
        return;
    open_list(writer->out, "loops");
    ARRAY_EACH (loop, loops->list)
        write_loop(loop, writer->out);
    close_list(writer->out);
    if (loops->advice) {
        put_section(writer->out, "loops_advice");
        put_string(writer->out, loops->advice);
    }
}

static void read_loop(struct json_reader *reader, const struct fields *entry) {
    struct hot_loop loop = {.file = get_text(reader, entry, "file"),
                            .function = get_text(reader, entry, "function"),
                            .inlined_into = get_text(reader, entry, "inlined_into"),
                            .line = get_number(reader, entry, "line", UINT32_MAX),
                            .last_line = get_number(reader, entry, "last_line", UINT32_MAX),
                            .source = get_text(reader, entry, "source"),
                            .samples = get_number(reader, entry, "samples", AMOUNT_LIMIT),
                            .compiler = get_text(reader, entry, "compiler"),
                            .remark = get_text(reader, entry, "remark")};
    while (loop.verdict < LOOP_VERDICT_COUNT &&
           text_order(get_text(reader, entry, "verdict"), loop_verdict_name(loop.verdict)) != 0)
        loop.verdict++;
    if (!loop.file || !loop.function)
        reader_fail(reader, loop.file ? "function" : "file", "missing or empty");
    if (loop.verdict < LOOP_VERDICT_COUNT) // the rest are of a later version
        *ARRAY_ADD(reader->report->loops.list) = loop;
}

static void read_loops(struct json_reader *reader, const struct fields *document) {
    struct hot_loops *loops = &reader->report->loops;
    loops->were_sought = has_field(document, "loops");
    if (loops->were_sought)
        loops->advice = get_text(reader, document, "loops_advice");
    read_list(reader, document, "loops", read_loop);
}

const struct json_section loops_json = {read_loops, write_loops};
