// Reads report.json. Unknown fields are ignored; a known field of the wrong kind is an error.
#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <zstd.h>

#include "tree-merge/json/getters.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

static node_id find_node(struct reader *reader, struct value name, const char *key) {
    int64_t wanted = name.integer;
    for (size_t cursor = 0, at;
         name.kind == VALUE_INTEGER &&
         hash_index_next(&reader->by_name, hash_mix(0, wanted), &cursor, &at);)
        if (reader->nodes.items[at].name == wanted)
            return reader->nodes.items[at].id;
    reader_fail(reader, key, "names no node; a parent must come before its children");
    return ROOT;
}

static node_id get_node(struct reader *reader, const struct fields *object, const char *key) {
    return find_node(reader, fields_get(object, key), key);
}

static void read_node(struct reader *reader, const struct fields *entry) {
    struct tree *tree = &reader->report->tree;
    if (reader->entry == REPORT_NODE_LIMIT)
        reader_fail(reader, "id", "there are more nodes than the limit of 4194304");
    struct frame frame = {
        .function = get_text(reader, entry, "function"),
        .file = get_text(reader, entry, "file"),
        .module = get_text(reader, entry, "module"),
        .offset = get_address(reader, entry, "offset"),
        .start = get_address(reader, entry, "function_offset"),
        .line = get_number(reader, entry, "line", UINT32_MAX),
        .omitted = get_number(reader, entry, "omitted", UINT32_MAX),
        .inlined = get_flag(entry, "inlined"),
    };
    node_id id = reader->entry ? tree_child(tree, get_node(reader, entry, "parent"), &frame) : ROOT;
    if (tree_node(tree, id)->depth > REPORT_DEPTH_LIMIT)
        reader_fail(reader, "parent", "the tree is deeper than the limit of 4096 frames");
    tree_node(tree, id)->weight = get_weight(reader, entry, "samples");
    int64_t name = get_number(reader, entry, "id", INT64_MAX);
    hash_index_add(&reader->by_name, hash_mix(0, name), reader->nodes.count);
    *ARRAY_ADD(reader->nodes) = (struct known_node){name, id};
}

static void read_stack(struct reader *reader, const struct fields *entry) {
    struct node *node = tree_node(&reader->report->tree, get_node(reader, entry, "node"));
    AUTO_RANKSET rankset *ranks = get_ranks(reader, entry, "ranks");
    rankset_join(&node->ends[get_flag(entry, "lead") ? ROLE_LEAD : ROLE_OTHER], ranks);
}

static void read_passing_ranks(struct reader *reader, const struct fields *entry) {
    struct node *node = tree_node(&reader->report->tree, reader->nodes.items[reader->entry].id);
    AUTO_RANKSET rankset *ranks = get_ranks(reader, entry, "ranks");
    rankset_join(&node->ends[ROLE_LEAD], ranks);
}

static void read_tree(struct reader *reader, const struct fields *document) {
    read_list(reader, document, "nodes", read_node);
    if (!reader->nodes.count)
        reader_fail(reader, "nodes", "missing or empty");
    if (has_field(document, "stacks")) {
        read_list(reader, document, "stacks", read_stack);
    } else {
        read_list(reader, document, "nodes", read_passing_ranks);
        tree_find_ends(&reader->report->tree);
    }
}

static enum trigger get_trigger(struct reader *reader, const struct fields *object,
                                enum trigger otherwise) {
    const char *name = get_text(reader, object, "trigger");
    if (name && !trigger_parse(name, &otherwise))
        reader_fail(reader, "trigger",
                    short_format("'%s' is not known to this version", name).text);
    return otherwise;
}

static void read_failure(struct reader *reader, const struct fields *entry) {
    struct failure failure = {
        .trigger = get_trigger(reader, entry, reader->report->trigger),
        .signal = get_text(reader, entry, "signal"),
        .exit_reason = get_text(reader, entry, "deed"),
        .node = has_field(entry, "node") ? get_node(reader, entry, "node") : ROOT,
        .ranks = get_ranks(reader, entry, "ranks"),
        .time = get_time(reader, entry, "time_us"),
        .cause = get_text(reader, entry, "cause"),
        .source = get_text(reader, entry, "source"),
        .causes_differ = get_flag(entry, "causes_differ"),
    };
    if (!failure.ranks)
        reader_fail(reader, "ranks", "missing or empty");
    *ARRAY_ADD(reader->report->failures) = failure;
}

static void read_host(struct reader *reader, const struct fields *entry) {
    const char *name = get_text(reader, entry, "name");
    *ARRAY_ADD(reader->report->hosts) =
        (struct host){name ? name : intern("?"), get_ranks(reader, entry, "ranks")};
}

// For a report that lists no processes.
static void read_pids(struct reader *reader, const struct fields *entry) {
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

static void read_process(struct reader *reader, const struct fields *entry) {
    const char *state = get_text(reader, entry, "state");
    struct process *process = ARRAY_ADD(reader->report->processes);
    *process = (struct process){
        .rank = get_number(reader, entry, "rank", reader->report->size - 1),
        .pid = (pid_t)get_number(reader, entry, "pid", INT_MAX),
        .start = get_number(reader, entry, "start", INT64_MAX),
        .state = (char)(state && isalpha((unsigned char)state[0]) ? state[0] : 0),
        .waits_in = get_text(reader, entry, "waits_in"),
        .cpu_percent = has_field(entry, "cpu_percent")
                           ? (int)get_number(reader, entry, "cpu_percent", INT_MAX)
                           : -1,
        .rss = get_number(reader, entry, "vm_rss_kb", INT64_MAX >> 10),
        .hwm = get_number(reader, entry, "vm_hwm_kb", INT64_MAX >> 10),
        .size = get_number(reader, entry, "vm_size_kb", INT64_MAX >> 10),
    };
    for (enum area area = 0; reader->report->profile.interval && area < AREA_COUNT; area++)
        process->samples[area] =
            get_number(reader, entry, short_format("%s_samples", area_name(area)).text, INT64_MAX);
    struct value threads = get_list(reader, entry, "threads");
    for (struct value pair; (pair = value_shift(&threads, NULL)).kind;) {
        pid_t tid = (pid_t)(value_shift(&pair, NULL).integer & INT_MAX);
        *ARRAY_ADD(process->threads) =
            (struct thread){tid, find_node(reader, value_shift(&pair, NULL), "threads")};
    }
}

static void read_module(struct reader *reader, const struct fields *entry) {
    *ARRAY_ADD(reader->report->modules) =
        (struct module){get_text(reader, entry, "path"), get_text(reader, entry, "build_id")};
}

static void read_heading(struct reader *reader, const struct fields *document) {
    struct report *report = reader->report;
    AUTO_FIELDS job = get_object(reader, document, "job");
    report->job_id = get_text(reader, &job, "id");
    report->command = get_text(reader, &job, "command");
    report->size = get_number(reader, &job, "size", RANK_LIMIT);
    if (!report->size)
        reader_fail(reader, "job.size", "missing or 0");
    report->trigger = get_trigger(reader, document, TRIGGER_REQUEST);
    report->time = get_time(reader, document, "time_us");
    if (has_field(document, "idle_us"))
        report->idle = get_time(reader, document, "idle_us");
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
    AUTO_FIELDS activity = get_object(reader, document, "activity");
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        report->flags[flag] =
            get_ranks(reader, flag == RANK_FINISHED ? document : &activity, rank_flag_name(flag));
    struct value notes = get_list(reader, document, "notes");
    for (struct value note; (note = value_shift(&notes, NULL)).kind;)
        if (intern(value_string(note, &reader->text)))
            report_note(report, "%s", reader->text.data);
}

static bool check_format(const struct fields *document, struct error *error) {
    AUTO(buffer_release) struct buffer format = {0};
    if (text_order(value_string(fields_get(document, "format"), &format), "atp-report") != 0)
        return error_set(error, "it is JSON, but not an ATP report");
    int64_t version = fields_get(document, "version").integer;
    if (version > REPORT_VERSION)
        return error_set(
            error, "it has format version %" PRId64 ", and this ATP reads up to %d: upgrade ATP",
            version, REPORT_VERSION);
    return version >= 1 || error_set(error, "it has no format version");
}

static struct report *read_document(const struct fields *document, struct error *error) {
    struct reader reader = {.report = report_create(), .error = error};
    read_heading(&reader, document);
    read_tree(&reader, document);
    read_list(&reader, document, "failures", read_failure);
    read_list(&reader, document, "modules", read_module);
    read_list(&reader, document, "records", read_record);
    read_profile(&reader, document);
    read_list(&reader, document, "hosts", read_host);
    read_list(&reader, document, "processes", read_process);
    if (!reader.report->processes.count)
        read_list(&reader, document, "hosts", read_pids);
    free(reader.nodes.items);
    buffer_release(&reader.text);
    hash_index_release(&reader.by_name);
    if (reader.failed)
        report_destroy(&reader.report);
    else
        report_tidy(reader.report);
    return reader.report;
}

struct report *report_read_json(const char *text, size_t size, struct error *error) {
    AUTO_FIELDS document = {0};
    if (!fields_of_document(&document, text, size, error) || !check_format(&document, error))
        return NULL;
    return read_document(&document, error);
}

struct report *report_unpack(const void *bytes, size_t size, struct error *error) {
    unsigned long long room = ZSTD_getFrameContentSize(bytes, size);
    AUTO_FREE char *text = room <= REPORT_BYTE_LIMIT ? memory_resize(NULL, room, 1) : NULL;
    if (!text || ZSTD_decompress(text, room, bytes, size) != room) {
        error_set(error, "the part is damaged");
        return NULL;
    }
    return report_read_json(text, room, error);
}
