#include "viewer/trace/trace_load.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/intern.h"
#include "viewer/trace/archive.h"

enum { READER_LIMIT = 8 };
#define PATIENCE (600 * SECOND)

char *trace_locate(const struct report_source *input) {
    const char *path = input->origin.path, *name = path ? text_basename(path) : "";
    struct stat status;
    if (input->is_live || !text_among(name, "report.json part-*"))
        return NULL;
    AUTO_FREE char *directory = memory_copy(path, name - path);
    bool is_inner = strcmp(directory, "profile/") == 0 || text_ends(directory, "/profile/");
    AUTO_FREE char *folder = text_format("%s%strace", directory, is_inner ? "../" : "");
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return NULL;
    return text_format("%s/traces.otf2", folder);
}

struct trace_loader {
    const char *anchor;
    struct trace *trace;
    struct definitions definitions;
    struct subprocess_limits limits;
    rankset *damaged;
    const struct lane *first_damaged;
    const char *problem; // with that lane
};

static void note_damage(struct trace_loader *loader, const struct lane *lane, const char *problem) {
    rankset_add(&loader->damaged, lane->rank);
    if (!loader->first_damaged || lane < loader->first_damaged) {
        loader->first_damaged = lane;
        loader->problem = intern(problem);
    }
}

static void give_up(struct trace_loader *loader, struct lane *lane, const char *problem) {
    lane->calls = &loader->trace->unreadable;
    lane->call_count = 1;
    lane->message_count = 0;
    note_damage(loader, lane, problem);
}

// The library may have overwritten the reader's memory without crashing.
static bool is_sound(const struct trace *trace, const struct lane *lane) {
    struct trace_call last = {0};
    for (size_t i = 0; i < lane->call_count; last = lane->calls[i++]) {
        const struct trace_call *call = &lane->calls[i];
        if (call->start < last.end || call->end < call->start ||
            call->region >= trace->regions.count || call->first_message < last.first_message)
            return false;
    }
    return last.end <= trace->length && last.first_message <= lane->message_count;
}

// Takes the lane that starts at `*at`, if the reader has printed all of it.
static bool take_lane(struct trace_loader *loader, const struct buffer *printed, size_t *at,
                      struct lane *lane) {
    if (printed->size - *at < sizeof(struct lane_heading))
        return false;
    const struct lane_heading *heading = (const struct lane_heading *)(printed->data + *at);
    size_t size = sizeof *heading + heading->call_count * sizeof(struct trace_call) +
                  heading->message_count * sizeof(struct trace_message);
    if (MAX(heading->call_count, heading->message_count) > UINT32_MAX || size > printed->size - *at)
        return false;
    *at += size;
    lane->calls = (const struct trace_call *)(heading + 1);
    lane->call_count = heading->call_count;
    lane->messages = (const struct trace_message *)(lane->calls + lane->call_count);
    lane->message_count = heading->message_count;
    if (!is_sound(loader->trace, lane))
        give_up(loader, lane, "its file is damaged");
    else if (heading->problem[0])
        note_damage(loader, lane, heading->problem);
    lane_index(loader->trace, lane);
    return true;
}

typedef ARRAY(size_t) index_list;

// A reader that stops short has died of the next lane. Those after that one are left over.
static void take_lanes(struct trace_loader *loader, const struct lane_order *order,
                       struct buffer *printed, index_list *left_over) {
    struct lane *lanes = loader->trace->lanes.items;
    size_t i = order->first, at = 0;
    while (i < order->count && take_lane(loader, printed, &at, &lanes[order->lanes[i]]))
        i += order->stride;
    bool is_late = clock_now() >= loader->limits.deadline;
    for (size_t fatal = i; i < order->count; i += order->stride)
        if (is_late)
            give_up(loader, &lanes[order->lanes[i]], "reading its file took too long");
        else if (i == fatal)
            give_up(loader, &lanes[order->lanes[i]], "the OTF2 library failed on its file");
        else
            *ARRAY_ADD(*left_over) = order->lanes[i];
    *ARRAY_ADD(loader->trace->storage) = *printed;
    *printed = (struct buffer){0};
}

static size_t count_readers(size_t lanes) {
    cpu_set_t cpus;
    size_t usable = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return MIN(MIN(usable, READER_LIMIT), lanes);
}

// Returns the lanes that have yet to be read.
static index_list read_lanes(struct trace_loader *loader, index_list lanes) {
    struct lane_order orders[READER_LIMIT];
    struct subprocess_task tasks[READER_LIMIT];
    size_t readers = count_readers(lanes.count);
    for (size_t i = 0; i < readers; i++) {
        orders[i] = (struct lane_order){loader->anchor, loader->trace, &loader->definitions,
                                        lanes.items,    lanes.count,   i,
                                        readers};
        tasks[i] =
            (struct subprocess_task){.function = archive_print_lanes, .argument = &orders[i]};
    }
    subprocess_run_all(tasks, readers, loader->limits);
    index_list left_over = {0};
    for (size_t i = 0; i < readers; i++) {
        take_lanes(loader, &orders[i], &tasks[i].output, &left_over);
        subprocess_task_release(&tasks[i]);
    }
    free(lanes.items);
    return left_over;
}

static bool read_definitions(struct trace_loader *loader, struct error *error) {
    if (access(loader->anchor, R_OK) != 0)
        return errno == ENOENT
                   ? error_set(error, "it has not been written yet; if the job is over, "
                                      "run atp-trace on the report")
                   : error_system(error, "cannot open it");
    AUTO(subprocess_task_release)
    struct subprocess_task task = {.function = archive_print_definitions,
                                   .argument = loader->anchor};
    subprocess_run_all(&task, 1, loader->limits);
    loader->definitions.printed = task.output;
    task.output = (struct buffer){0};
    return definitions_read(&loader->definitions, loader->trace, error);
}

static const char *describe_damage(const struct trace_loader *loader) {
    if (!loader->first_damaged)
        return NULL;
    struct short_string first = short_format(". Rank %u", loader->first_damaged->rank);
    return intern_format("The trace of %s is not whole%s: %s.", ranks_phrase(loader->damaged).text,
                         agree(loader->damaged, "", first.text), loader->problem);
}

static void loader_release(struct trace_loader *loader) {
    trace_destroy(&loader->trace);
    definitions_release(&loader->definitions);
    rankset_release(&loader->damaged);
}

struct trace *trace_load(const char *anchor, struct error *error) {
    AUTO(loader_release)
    struct trace_loader loader = {.anchor = anchor,
                                  .trace = NEW(struct trace, 1),
                                  .limits = {clock_now() + PATIENCE, SIZE_MAX}};
    struct trace *trace = loader.trace;
    struct error cause;
    if (!read_definitions(&loader, &cause)) {
        error_set(error, "the trace %s is not shown: %s", anchor, cause.text);
        return NULL;
    }
    trace->unreadable = (struct trace_call){0, trace->length, NOT_READABLE};
    index_list lanes = {0};
    for (size_t i = 0; i < trace->lanes.count; i++)
        *ARRAY_ADD(lanes) = i;
    while (lanes.count)
        lanes = read_lanes(&loader, lanes);
    trace->damage = describe_damage(&loader);
    return TAKE(loader.trace);
}

void trace_destroy(struct trace **trace) {
    if (!*trace)
        return;
    ARRAY_EACH (lane, (*trace)->lanes)
        free(lane->blocks);
    ARRAY_EACH (buffer, (*trace)->storage)
        buffer_release(buffer);
    free((*trace)->storage.items);
    free((*trace)->lanes.items);
    free((*trace)->regions.items);
    free((*trace)->communicators.items);
    memory_release(trace);
}
