// The "processes" of report.json.
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#include "tree-merge/json/json_section.h"

static struct short_string samples_key(enum area area) {
    return short_format("%s_samples", area_name(area));
}

// For a report that lists no processes.
static void read_pids(struct json_reader *reader, const struct fields *entry) {
    const rankset *ranks = reader->report->hosts.items[reader->entry].ranks;
    struct value pids = get_list(reader, entry, "pids");
    size_t count = 0;
    for (struct value rest = pids; value_shift(&rest, NULL).kind;)
        count++;
    if (count != rankset_count(ranks))
        return;
    RANKSET_EACH (rank, ranks) {
        int64_t pid = value_shift(&pids, NULL).integer;
        if (pid < 0 || pid > INT_MAX)
            reader_fail(reader, "pids", "expected process ids");
        *ARRAY_ADD(reader->report->processes) =
            (struct process){.rank = rank, .pid = (pid_t)pid, .cpu_percent = -1};
    }
}

static void read_process(struct json_reader *reader, const struct fields *entry) {
    const char *state = get_text(reader, entry, "state");
    struct process *process = ARRAY_ADD(reader->report->processes);
    *process = (struct process){
        .rank = get_number(reader, entry, "rank", reader->report->size - 1),
        .pid = (pid_t)get_number(reader, entry, "pid", INT_MAX),
        .start = get_number(reader, entry, "start", INT64_MAX),
        .state = (char)(state && isalpha((unsigned char)state[0]) ? state[0] : 0),
        .waits_in = get_text(reader, entry, "waits_in"),
        .core = get_text(reader, entry, "core"),
        .cpu_percent = has_field(entry, "cpu_percent")
                           ? (int)get_number(reader, entry, "cpu_percent", INT_MAX)
                           : -1,
        .rss = get_number(reader, entry, "vm_rss_kb", INT64_MAX >> 10),
        .hwm = get_number(reader, entry, "vm_hwm_kb", INT64_MAX >> 10),
        .size = get_number(reader, entry, "vm_size_kb", INT64_MAX >> 10),
    };
    struct value threads = get_list(reader, entry, "threads");
    for (struct value pair; (pair = value_shift(&threads, NULL)).kind;) {
        pid_t tid = (pid_t)(value_shift(&pair, NULL).integer & INT_MAX);
        *ARRAY_ADD(process->threads) =
            (struct thread){tid, find_node(reader, value_shift(&pair, NULL), "threads")};
    }
}

static void read_sampled_process(struct json_reader *reader, const struct fields *entry) {
    read_process(reader, entry);
    struct process *process = &reader->report->processes.items[reader->report->processes.count - 1];
    for (enum area area = 0; area < AREA_COUNT; area++)
        process->samples[area] = get_number(reader, entry, samples_key(area).text, INT64_MAX);
    process->time.work = get_time(reader, entry, "work_us");
    process->time.waited = get_time(reader, entry, "waited_us");
    process->time.untimed = get_time(reader, entry, "untimed_us");
    process->time.is_timed = get_flag(entry, "timed");
    struct value peers = get_list(reader, entry, "waited_for"), pair;
    for (size_t i = 0; i < WAITED_PEER_LIMIT && (pair = value_shift(&peers, NULL)).kind; i++) {
        int64_t rank = value_shift(&pair, NULL).integer, time = value_shift(&pair, NULL).integer;
        if (rank < 0 || rank >= reader->report->size || time < 0 ||
            time > process->time.waited / 1000)
            reader_fail(reader, "waited_for", "expected ranks, each with a part of waited_us");
        else
            process->time.peers[i] = (struct waited_peer){rank, time * 1000};
    }
}

static void read_processes(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "processes",
              has_field(document, "profile") ? read_sampled_process : read_process);
    if (!reader->report->processes.count)
        read_list(reader, document, "hosts", read_pids);
}

static void write_threads(const struct json_writer *writer, const struct process *process) {
    struct buffer *out = writer->out;
    put_key(out, "threads");
    buffer_add(out, "[");
    ARRAY_EACH (thread, process->threads) {
        buffer_add(out, thread == process->threads.items ? "[" : ", [");
        buffer_add_number(out, thread->tid, 10);
        buffer_add(out, ", ");
        buffer_add_number(out, writer_node_id(writer, thread->node), 10);
        buffer_add(out, "]");
    }
    buffer_add(out, "]");
}

static void write_time(const struct rank_time *time, struct buffer *out) {
    if (time->work < 1000 && time->waited < 1000 && time->untimed < 1000)
        return;
    put_number(out, "work_us", time->work / 1000);
    put_number(out, "waited_us", time->waited / 1000);
    put_number(out, "untimed_us", time->untimed / 1000);
    put_flag(out, "timed", time->is_timed);
    put_key(out, "waited_for");
    buffer_add(out, "[");
    for (size_t i = 0; i < WAITED_PEER_LIMIT && time->peers[i].time >= 1000; i++)
        buffer_format(out, "%s[%u, %" PRId64 "]", i ? ", " : "", time->peers[i].rank,
                      time->peers[i].time / 1000);
    buffer_add(out, "]");
}

static void write_processes(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    open_list(out, "processes");
    ARRAY_EACH (process, writer->report->processes) {
        open_entry(out);
        put_number(out, "rank", process->rank);
        put_number(out, "pid", process->pid);
        put_number(out, "start", (int64_t)process->start);
        put_text(out, "state", process->state ? (char[]){process->state, '\0'} : NULL);
        put_text(out, "waits_in", process->waits_in);
        put_text(out, "core", process->core);
        if (process->cpu_percent >= 0)
            put_number(out, "cpu_percent", process->cpu_percent);
        put_number(out, "vm_rss_kb", (int64_t)process->rss);
        put_number(out, "vm_hwm_kb", (int64_t)process->hwm);
        put_number(out, "vm_size_kb", (int64_t)process->size);
        for (enum area area = 0; area < AREA_COUNT; area++)
            if (process->samples[area])
                put_number(out, samples_key(area).text, (int64_t)process->samples[area]);
        write_time(&process->time, out);
        write_threads(writer, process);
    }
    close_list(out);
}

const struct json_section processes_json = {read_processes, write_processes};
