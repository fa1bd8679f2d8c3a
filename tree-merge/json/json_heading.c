// The opening of report.json: the job, the verdict, the ranks' flags and the notes.
#include "tree-merge/json/json.h"
#include "tree-merge/json/json_section.h"
#include "tree-merge/model/intern.h"

static struct job_run read_run(struct json_reader *reader, const struct fields *job) {
    ARRAY(const char *) words = {0};
    struct value list = get_list(reader, job, "arguments");
    for (struct value word; (word = value_shift(&list, NULL)).kind;)
        *ARRAY_ADD(words) = intern(value_string(word, &reader->text));
    struct job_run run = {.arguments = words.count ? intern_list(words.items, words.count) : NULL,
                          .directory = get_text(reader, job, "directory"),
                          .name = get_text(reader, job, "name"),
                          .started = get_time(reader, job, "started_us")};
    free(words.items);
    return run;
}

static void write_run(const struct job_run *run, struct buffer *out) {
    if (run->arguments) {
        put_key(out, "arguments");
        buffer_add(out, "[");
        for (const char *const *word = run->arguments; *word; word++) {
            buffer_add(out, word == run->arguments ? "" : ", ");
            put_string(out, *word);
        }
        buffer_add(out, "]");
    }
    put_text(out, "directory", run->directory);
    put_text(out, "name", run->name);
    if (run->started)
        put_number(out, "started_us", run->started / 1000);
}

static void read_heading(struct json_reader *reader, const struct fields *document) {
    struct report *report = reader->report;
    AUTO_FIELDS job = get_object(reader, document, "job");
    report->job_id = get_text(reader, &job, "id");
    report->command = get_text(reader, &job, "command");
    report->run = read_run(reader, &job);
    report->size = get_number(reader, &job, "size", RANK_LIMIT);
    if (!report->size)
        reader_fail(reader, "job.size", "missing or 0");
    report->trigger = get_trigger(reader, document, TRIGGER_REQUEST);
    report->time = get_time(reader, document, "time_us");
    if (has_field(document, "idle_us"))
        report->idle = get_time(reader, document, "idle_us");
    report->signature = get_text(reader, document, "signature");
    report->core_directory = get_text(reader, document, "core_directory");
    const char *transport = get_text(reader, document, "transport");
    for (enum transport known = 0; known <= TRANSPORT_REMOTE_SHELL; known++)
        if (text_order(transport, transport_name(known)) == 0)
            report->transport = known;

    AUTO_FIELDS verdict = get_object(reader, document, "verdict");
    report->suspects = get_ranks(reader, &verdict, "suspects");
    report->verdict = get_text(reader, &verdict, "text");
    report->evidence = get_text(reader, &verdict, "evidence");
    report->proven = text_order(get_text(reader, &verdict, "confidence"), "proven") == 0;
    report->certain = get_flag(&verdict, "certain");
    get_causes(reader, &verdict);
    AUTO_FIELDS activity = get_object(reader, document, "activity");
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        report->flags[flag] =
            get_ranks(reader, flag == RANK_FINISHED ? document : &activity, rank_flag_name(flag));
}

static void write_verdict(const struct report *report, struct buffer *out) {
    put_section(out, "verdict");
    buffer_add(out, "{");
    put_ranks(out, "suspects", report->suspects);
    put_text(out, "text", report->verdict ? report->verdict : "");
    if (report->suspects)
        put_text(out, "confidence", report->proven ? "proven" : "guess");
    put_flag(out, "certain", report->certain);
    put_text(out, "evidence", report->evidence);
    put_causes(out, &report->causes);
    buffer_add(out, "},\n  ");
    AUTO_RANKSET rankset *missing = report_missing(report);
    put_ranks(out, "missing", missing);
}

static void write_flags(const struct json_writer *writer) {
    const struct report *report = writer->report;
    struct buffer *out = writer->out;
    if (report->flags[RANK_FINISHED])
        put_ranks(out, "finished", report->flags[RANK_FINISHED]);
    put_section(out, "activity");
    buffer_add(out, "{");
    for (enum rank_flag flag = RANK_FINISHED + 1; flag < RANK_FLAG_COUNT; flag++)
        if (report->flags[flag])
            put_ranks(out, rank_flag_name(flag), report->flags[flag]);
    buffer_add(out, "}");
}

static void write_heading(const struct json_writer *writer) {
    const struct report *report = writer->report;
    struct buffer *out = writer->out;
    buffer_format(out, "{\n  \"format\": \"atp-report\", \"version\": %d", REPORT_VERSION);
    put_section(out, "job");
    buffer_add(out, "{");
    put_text(out, "id", report->job_id ? report->job_id : "");
    put_number(out, "size", report->size);
    put_text(out, "command", report->command ? report->command : "");
    write_run(&report->run, out);
    buffer_add(out, "},\n  ");
    put_text(out, "trigger", trigger_name(report->trigger));
    put_text(out, "transport", transport_name(report->transport));
    put_number(out, "time_us", report->time / 1000);
    if (report->idle != NOT_COUNTED)
        put_number(out, "idle_us", report->idle / 1000);
    put_text(out, "signature", writer->whole ? report->signature : NULL);
    put_text(out, "core_directory", report->core_directory);
    if (writer->whole)
        write_verdict(report, out);
    write_flags(writer);
}

const struct json_section heading_json = {read_heading, write_heading};

static void read_notes(struct json_reader *reader, const struct fields *document) {
    struct value notes = get_list(reader, document, "notes");
    for (struct value note; (note = value_shift(&notes, NULL)).kind;)
        if (intern(value_string(note, &reader->text)))
            report_note(reader->report, "%s", reader->text.data);
}

static void write_notes(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "notes");
    ARRAY_EACH (note, writer->report->notes) {
        buffer_add(out, note == writer->report->notes.items ? "" : ", ");
        put_string(out, *note);
    }
    buffer_add(out, "]");
}

const struct json_section notes_json = {read_notes, write_notes};
