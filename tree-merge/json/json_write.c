// Writes report.json.
#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#include "tree-merge/json/emitter.h"
#include "tree-merge/json/json.h"

struct writer {
    struct buffer *out;
    const struct report *report;
    struct layout layout; // a node's position is its id in the file
    bool whole;           // include what a reader could derive
};

static void write_heading(const struct writer *writer) {
    const struct report *report = writer->report;
    struct buffer *out = writer->out;
    buffer_format(out, "{\n  \"format\": \"atp-report\", \"version\": %d", REPORT_VERSION);
    put_section(out, "job");
    buffer_add(out, "{");
    put_text(out, "id", report->job_id ? report->job_id : "");
    put_number(out, "size", report->size);
    put_text(out, "command", report->command ? report->command : "");
    buffer_add(out, "},\n  ");
    put_text(out, "trigger", trigger_name(report->trigger));
    put_text(out, "transport", transport_name(report->transport));
    put_number(out, "time_us", report->time / 1000);
    if (report->idle != NOT_COUNTED)
        put_number(out, "idle_us", report->idle / 1000);
    put_text(out, "core_directory", report->core_directory);
    if (!writer->whole)
        return;
    put_section(out, "verdict");
    buffer_add(out, "{");
    put_ranks(out, "suspects", report->suspects);
    put_text(out, "text", report->verdict ? report->verdict : "");
    if (report->suspects)
        put_text(out, "confidence", report->proven ? "proven" : "guess");
    put_text(out, "evidence", report->evidence);
    buffer_add(out, "},\n  ");
    AUTO_RANKSET rankset *missing = report_missing(report);
    put_ranks(out, "missing", missing);
}

static void write_flags_and_notes(const struct writer *writer) {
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
    open_list(out, "notes");
    ARRAY_EACH (note, report->notes) {
        buffer_add(out, note == report->notes.items ? "" : ", ");
        put_string(out, *note);
    }
    buffer_add(out, "]");
}

static void write_failures(const struct writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "failures");
    ARRAY_EACH (failure, writer->report->failures) {
        open_entry(out);
        put_ranks(out, "ranks", failure->ranks);
        put_text(out, "trigger", trigger_name(failure->trigger));
        put_text(out, "signal", failure->signal);
        put_text(out, "deed", failure->exit_reason);
        if (failure->node != ROOT)
            put_number(out, "node", writer->layout.of[failure->node].position);
        put_text(out, "cause", failure->cause);
        put_flag(out, "causes_differ", failure->causes_differ);
        put_text(out, "source", failure->source);
        put_number(out, "time_us", failure->time / 1000);
    }
    close_list(out);
}

static void write_pids(const struct writer *writer, const rankset *ranks) {
    AUTO(buffer_release) struct buffer pids = {0};
    RANKSET_EACH (rank, ranks) {
        const struct process *process = report_process(writer->report, rank);
        if (!process)
            return;
        if (pids.size)
            buffer_add(&pids, ", ");
        buffer_add_number(&pids, process->pid, 10);
    }
    put_key(writer->out, "pids");
    buffer_format(writer->out, "[%s]", pids.size ? pids.data : "");
}

static void write_hosts_and_modules(const struct writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "hosts");
    ARRAY_EACH (host, writer->report->hosts) {
        open_entry(out);
        put_text(out, "name", host->name ? host->name : "");
        put_ranks(out, "ranks", host->ranks);
        if (writer->whole)
            write_pids(writer, host->ranks);
    }
    close_list(out);
    open_list(out, "modules");
    ARRAY_EACH (module, writer->report->modules) {
        open_entry(out);
        put_text(out, "path", module->path);
        put_text(out, "build_id", module->build_id);
    }
    close_list(out);
}

static void write_threads(const struct writer *writer, const struct process *process) {
    struct buffer *out = writer->out;
    put_key(out, "threads");
    buffer_add(out, "[");
    ARRAY_EACH (thread, process->threads) {
        buffer_add(out, thread == process->threads.items ? "[" : ", [");
        buffer_add_number(out, thread->tid, 10);
        buffer_add(out, ", ");
        buffer_add_number(out, writer->layout.of[thread->node].position, 10);
        buffer_add(out, "]");
    }
    buffer_add(out, "]");
}

static void write_processes(const struct writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "processes");
    ARRAY_EACH (process, writer->report->processes) {
        open_entry(out);
        put_number(out, "rank", process->rank);
        put_number(out, "pid", process->pid);
        put_number(out, "start", (int64_t)process->start);
        put_text(out, "state", process->state ? (char[]){process->state, '\0'} : NULL);
        put_text(out, "waits_in", process->waits_in);
        if (process->cpu_percent >= 0)
            put_number(out, "cpu_percent", process->cpu_percent);
        put_number(out, "vm_rss_kb", (int64_t)process->rss);
        put_number(out, "vm_hwm_kb", (int64_t)process->hwm);
        put_number(out, "vm_size_kb", (int64_t)process->size);
        for (enum area area = 0; area < AREA_COUNT; area++)
            if (process->samples[area])
                put_number(out, short_format("%s_samples", area_name(area)).text,
                           (int64_t)process->samples[area]);
        write_threads(writer, process);
    }
    close_list(out);
}

static void write_frame(struct buffer *out, const struct frame *frame) {
    put_text(out, "function", frame->function);
    put_text(out, "file", frame->file);
    if (frame->line)
        put_number(out, "line", frame->line);
    put_flag(out, "inlined", frame->inlined);
    if (frame->omitted)
        put_number(out, "omitted", frame->omitted);
    put_text(out, "module", frame->module);
    if (frame->offset)
        put_address(out, "offset", frame->offset);
    if (frame->start)
        put_address(out, "function_offset", frame->start);
}

static void write_tree(const struct writer *writer) {
    const struct layout *layout = &writer->layout;
    struct buffer *out = writer->out;
    open_list(out, "stacks");
    for (uint32_t position = 0; position < layout->count; position++)
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            rankset *ends = tree_node(&writer->report->tree, layout->order[position])->ends[role];
            if (!ends)
                continue;
            open_entry(out);
            put_number(out, "node", position);
            put_flag(out, "lead", role == ROLE_LEAD);
            put_ranks(out, "ranks", ends);
        }
    close_list(out);

    open_list(out, "nodes");
    AUTO_FREE char *ranks = NULL;
    for (uint32_t position = 0; position < layout->count; position++) {
        node_id id = layout->order[position];
        const struct node *node = tree_node(&writer->report->tree, id);
        open_entry(out);
        put_number(out, "id", position);
        if (id != ROOT)
            put_number(out, "parent", layout->of[node->parent].position);
        write_frame(out, &node->frame);
        put_weight(out, "samples", &node->weight);
        if (writer->whole &&
            (!position || layout->of[id].ranks != layout->of[layout->order[position - 1]].ranks)) {
            free(ranks);
            ranks = rankset_format(layout->of[id].ranks);
        }
        put_text(out, "ranks", ranks);
    }
    close_list(out);
}

static void write_report(const struct report *report, bool whole, struct buffer *out) {
    struct writer writer = {.out = out, .report = report, .whole = whole};
    layout_init(&writer.layout, &report->tree, report->suspects);
    write_heading(&writer);
    write_flags_and_notes(&writer);
    write_failures(&writer);
    write_hosts_and_modules(&writer);
    write_processes(&writer);
    write_records(report, out);
    write_profile(&report->profile, out);
    write_tree(&writer);
    buffer_add(out, "\n}\n");
    layout_release(&writer.layout);
}

void report_write_json(const struct report *report, struct buffer *out) {
    write_report(report, true, out);
}

void report_pack(const struct report *report, struct buffer *out) {
    AUTO(buffer_release) struct buffer text = {0};
    write_report(report, false, &text);
    size_t room = ZSTD_compressBound(text.size);
    AUTO_FREE char *packed = memory_resize(NULL, room, 1);
    size_t size = ZSTD_compress(packed, room, text.data, text.size, 1);
    buffer_append(out, packed, ZSTD_isError(size) ? 0 : size);
}
