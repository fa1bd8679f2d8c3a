// The "hosts" and "modules" of report.json.
#include "tree-merge/json/json_section.h"
#include "tree-merge/model/intern.h"

static void read_host(struct json_reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "name");
    *ARRAY_ADD(reader->report->hosts) =
        (struct host){name ? name : intern("?"), get_ranks(reader, entry, "ranks")};
}

static void read_hosts(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "hosts", read_host);
}

static void write_pids(const struct json_writer *writer, const rankset *ranks) {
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

static void write_hosts(const struct json_writer *writer) {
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
}

const struct json_section hosts_json = {read_hosts, write_hosts};

static void read_module(struct json_reader *reader, const struct fields *entry) {
    *ARRAY_ADD(reader->report->modules) =
        (struct module){get_text(reader, entry, "path"), get_text(reader, entry, "build_id")};
}

static void read_modules(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "modules", read_module);
}

static void write_modules(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "modules");
    ARRAY_EACH (module, writer->report->modules) {
        open_entry(out);
        put_text(out, "path", module->path);
        put_text(out, "build_id", module->build_id);
    }
    close_list(out);
}

const struct json_section modules_json = {read_modules, write_modules};
