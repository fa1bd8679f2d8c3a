#include "gather/values/rank_values.h"

#include "gather/values/native_frames.h"
#include "gather/values/python_locals.h"
#include "gather/values/statement.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

// Sizes are bytes of names and values. The call site has its room whatever other frames have used,
// and the variables that its line names have theirs.
enum { FRAME_LIMIT = 32, FRAME_ROOM = 4 << 10, RANK_ROOM = 16 << 10, VALUE_LIMIT = 400 };

static const struct values_source {
    bool (*claims)(const struct frame *frame);
    void (*read)(struct values_reader *reader, const struct values_thread *thread);
} sources[] = {
    {native_frame_has_variables, native_frames_read},
    {python_frame_has_variables, python_frames_read},
};

struct values_reader {
    const struct tree *tree;
    const struct values_source *source;
    nanos deadline;
    node_id site;
    const struct statement *statement; // at the site
    node_id current, next;             // the frame that was last accepted, and the one awaited
    size_t frames, used, used_by_frame, left_out;
    enum values_outcome outcome;
    struct rank_values values;
};

// Whatever the limits say, the walk goes on as far as the call site.
static node_id first_wanted(const struct values_reader *reader, node_id id) {
    bool is_full = reader->frames >= FRAME_LIMIT || reader->used >= RANK_ROOM;
    for (; id != ROOT; id = tree_node(reader->tree, id)->parent) {
        if (is_full && id < reader->site)
            return ROOT;
        if (reader->source->claims(&tree_node(reader->tree, id)->frame))
            break;
    }
    return id;
}

static bool is_late(struct values_reader *reader) {
    if (clock_now() > reader->deadline)
        reader->outcome = VALUES_LATE;
    return reader->outcome == VALUES_LATE;
}

static void leave_frame(struct values_reader *reader) {
    if (reader->left_out)
        values_add(reader, "...", short_format("<%zu more left out>", reader->left_out).text,
                   false);
    reader->left_out = reader->used_by_frame = 0;
}

bool values_want_more(struct values_reader *reader) {
    reader->next = first_wanted(reader, reader->next);
    return reader->next != ROOT && !is_late(reader);
}

// Of the turns of a recursion that the tree shows only once, this accepts the innermost.
bool values_enter_frame(struct values_reader *reader, const struct frame *frame) {
    if (!values_want_more(reader) ||
        frame_order(frame, &tree_node(reader->tree, reader->next)->frame) != 0)
        return false;
    leave_frame(reader);
    reader->current = reader->next;
    reader->next = tree_node(reader->tree, reader->current)->parent;
    return reader->current == reader->site ||
           (reader->frames++ < FRAME_LIMIT && reader->used < RANK_ROOM);
}

bool values_line_names(const struct values_reader *reader, const char *name) {
    return reader->current == reader->site && statement_names(reader->statement, name);
}

bool values_wants(struct values_reader *reader, const char *name) {
    bool wanted =
        (reader->used_by_frame < FRAME_ROOM || values_line_names(reader, name)) && !is_late(reader);
    reader->left_out += !wanted;
    return wanted;
}

void values_add(struct values_reader *reader, const char *name, const char *value,
                bool is_argument) {
    if (!*name || !*value)
        return;
    struct variable variable = {
        .node = reader->current,
        .name = intern_format("%.*s", VALUE_LIMIT, name),
        .value =
            intern_format("%.*s%s", VALUE_LIMIT, value, strlen(value) > VALUE_LIMIT ? "..." : ""),
        .is_argument = is_argument,
        .on_line = values_line_names(reader, name),
    };
    size_t size = strlen(variable.name) + strlen(variable.value);
    reader->used += size;
    reader->used_by_frame += size;
    *ARRAY_ADD(reader->values.variables) = variable;
}

void values_note_lack_of_registers(struct values_reader *reader) {
    if (reader->outcome == VALUES_READ)
        reader->outcome = VALUES_LACK_REGISTERS;
}

// The sources' frames may alternate. A node's id is higher than its callers'.
static struct rank_values sort_by_frame(const struct values_reader *reader, node_id end) {
    struct rank_values sorted = {.rank = reader->values.rank};
    for (node_id id = end; id != ROOT; id = tree_node(reader->tree, id)->parent)
        ARRAY_EACH (variable, reader->values.variables)
            if (variable->node == id)
                *ARRAY_ADD(sorted.variables) = *variable;
    return sorted;
}

static void store(struct report *report, struct rank_values values) {
    struct rank_values *old = (struct rank_values *)report_values(report, values.rank);
    if (!values.variables.count)
        return;
    if (old) {
        free(old->variables.items);
        *old = values;
        return;
    }
    struct rank_values *place = ARRAY_ADD(report->values);
    for (; place > report->values.items && place[-1].rank > values.rank; place--)
        *place = place[-1];
    *place = values;
}

enum values_outcome rank_values_read(struct report *report, uint32_t rank, node_id end,
                                     const struct values_thread *thread, nanos deadline) {
    struct values_reader reader = {.tree = &report->tree,
                                   .deadline = deadline,
                                   .site = call_site_of(&report->tree, end).user_node,
                                   .values.rank = rank};
    reader.statement = statement_at(&tree_node(&report->tree, reader.site)->frame);
    for (reader.source = sources; reader.source < sources + COUNT_OF(sources); reader.source++) {
        reader.next = end;
        if (values_want_more(&reader))
            reader.source->read(&reader, thread);
        leave_frame(&reader);
    }
    store(report, sort_by_frame(&reader, end));
    free(reader.values.variables.items);
    return reader.outcome;
}
