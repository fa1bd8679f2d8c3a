#include <inttypes.h>
#include <string.h>

#include "tree-merge/dot/dot.h"
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/tree_view.h"

enum { LINE_LIMIT = 8000 };

static void open_attribute(struct buffer *out, const char *name) {
    if (out->data[out->size - 1] != '[')
        buffer_add(out, ", ");
    buffer_add(out, name);
    buffer_add(out, "=\"");
}

// STAT's loader takes no double quote in a value, escaped or not, and a backslash could swallow the
// closing one. Graphviz refuses strings of more than 16,384 characters unless they are continued.
// In a label it also reads record syntax and HTML entities.
static void put_attribute(struct buffer *out, const char *name, const char *value, bool is_record) {
    open_attribute(out, name);
    size_t line_start = out->size;
    for (value = value ? value : "(null)"; *value;) {
        size_t plain = strcspn(value, is_record ? "\"\\|<>{}&" : "\"\\");
        plain = MIN(plain, LINE_LIMIT / 2);
        while (plain > 1 && (value[plain] & 0xc0) == 0x80)
            plain--;
        buffer_append(out, value, plain);
        value += plain;
        if (plain == 0 && *value == '&')
            buffer_add(out, "&amp;");
        else if (plain == 0 && strchr("\"\\", *value))
            buffer_add(out, *value == '"' ? "'" : "/");
        else if (plain == 0)
            buffer_format(out, "\\%c", *value);
        value += plain == 0;
        if (out->size - line_start > LINE_LIMIT && *value && (*value & 0xc0) != 0x80) {
            buffer_add(out, "\\\n");
            line_start = out->size;
        }
    }
    buffer_add(out, "\"");
}

static struct short_string pale_colour(const rankset *ranks) {
    uint64_t hash = rankset_hash(ranks);
    return short_format("#%06X", (unsigned)(hash & 0x5f5f5f) + 0xa0a0a0);
}

static void write_node(struct buffer *out, uint32_t id, const struct frame *frame,
                       const rankset *ranks) {
    AUTO_FREE char *name = frame_full_name(frame);
    AUTO_FREE char *label =
        frame->line ? text_format("%s@%s", name, frame_place(frame).text) : text_copy(name);
    buffer_format(out, "\t%u [", id);
    put_attribute(out, "pos", "0,0", false);
    put_attribute(out, "label", label, true);
    put_attribute(out, "fillcolor", pale_colour(ranks).text, false);
    put_attribute(out, "fontcolor", "#000000", false);
    put_attribute(out, "function", name, false);
    put_attribute(out, "source", frame->file, false);
    put_attribute(out, "line", frame->line ? short_format("%u", frame->line).text : NULL, false);
    put_attribute(out, "module", frame->module, false);
    put_attribute(out, "offset",
                  frame->offset ? short_format("0x%" PRIx64, frame->offset).text : NULL, false);
    put_attribute(out, "vars", NULL, false);
    put_attribute(out, "pc", NULL, false);
    buffer_add(out, "];\n");
}

static void put_rank_list(struct buffer *out, const char *name, const char *list) {
    open_attribute(out, name);
    size_t left = strlen(list);
    for (; left > LINE_LIMIT; left -= LINE_LIMIT, list += LINE_LIMIT) {
        buffer_append(out, list, LINE_LIMIT);
        buffer_add(out, "\\\n");
    }
    buffer_append(out, list, left);
    buffer_add(out, "\"");
}

// In a very large job the scattered sets would make up a hundred megabytes, which no viewer of
// graphs can take, so they get STAT's short form: "COUNT:[0-3,7,...]".
static char *format_ranks(const rankset *ranks, bool abbreviate) {
    size_t count, pieces = 0;
    const struct run *runs = rankset_runs(ranks, &count);
    for (size_t i = 0; abbreviate && i < count && pieces <= LINE_LIMIT; i++)
        pieces += runs[i].stride == 1 ? 1 : (runs[i].last - runs[i].first) / runs[i].stride + 1;
    if (pieces <= LINE_LIMIT) {
        AUTO_FREE char *list = rankset_format_plain(ranks);
        return text_format("[%s]", list);
    }
    AUTO_RANKSET rankset *window = rankset_range(0, rankset_first(ranks) + 32);
    AUTO_RANKSET rankset *first = rankset_intersection(ranks, window);
    AUTO_FREE char *list = rankset_format_plain(first);
    return text_format("%u:[%s,...]", rankset_count(ranks), list);
}

static void write_edges(struct buffer *out, const struct tree *tree, const struct layout *layout,
                        bool abbreviate) {
    AUTO_FREE char *list = NULL;
    for (uint32_t position = 1; position < layout->count; position++) {
        node_id id = layout->order[position];
        if (!list || layout->of[id].ranks != layout->of[layout->order[position - 1]].ranks) {
            free(list);
            list = format_ranks(layout->of[id].ranks, abbreviate);
        }
        buffer_format(out, "\t%u -> %u [", layout->of[tree_node(tree, id)->parent].position,
                      position);
        put_rank_list(out, "label", list);
        put_rank_list(out, "bv", list);
        buffer_add(out, "];\n");
    }
}

void report_write_dot(const struct report *report, bool by_function, struct buffer *out) {
    AUTO(tree_view_release) struct tree_view view;
    AUTO(layout_release) struct layout layout;
    tree_view_init(&view, &report->tree,
                   (struct view_options){
                       .by_function = by_function, .internals = true, .threads = THREADS_ALL});
    layout_init(&layout, &view.tree, report->suspects);
    buffer_add(out, "digraph G {\n\tnode [shape=record,style=filled,labeljust=c,height=0.2];\n");
    for (uint32_t position = 0; position < layout.count; position++) {
        node_id id = layout.order[position];
        write_node(out, position, &tree_node(&view.tree, id)->frame, layout.of[id].ranks);
    }
    write_edges(out, &view.tree, &layout, report->size > DETAILED_RANK_LIMIT);
    buffer_add(out, "}\n");
}
