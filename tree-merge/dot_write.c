#include <inttypes.h>
#include <string.h>

#include "tree-merge/dot.h"
#include "tree-merge/view.h"

// STAT's loader takes no double quote in a value, escaped or not, and a backslash could swallow
// the closing one. Graphviz refuses strings of more than 16,384 characters unless they are
// continued. In a label it also reads record syntax and HTML entities.
static void put_attribute(struct buffer *out, const char *name, const char *value, bool is_record) {
    enum { LINE_LIMIT = 8000 };
    buffer_format(out, "%s%s=\"", out->data[out->size - 1] == '[' ? "" : ", ", name);
    size_t line_start = out->size;
    for (value = value ? value : "(null)"; *value;) {
        size_t plain =
            strcspn(phrase_format("%.200s", value).text, is_record ? "\"\\|<>{}&" : "\"\\");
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

static struct phrase pale_colour(const rankset *ranks) {
    uint64_t hash = rankset_hash(ranks);
    return phrase_format("#%06X", (unsigned)(hash & 0x5f5f5f) + 0xa0a0a0);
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
    put_attribute(out, "line", frame->line ? phrase_format("%u", frame->line).text : NULL, false);
    put_attribute(out, "module", frame->module, false);
    put_attribute(out, "offset",
                  frame->offset ? phrase_format("0x%" PRIx64, frame->offset).text : NULL, false);
    put_attribute(out, "vars", NULL, false);
    put_attribute(out, "pc", NULL, false);
    buffer_add(out, "];\n");
}

static void write_edge(struct buffer *out, uint32_t from, uint32_t to, const rankset *ranks) {
    AUTO_FREE char *list = rankset_format_plain(ranks);
    AUTO_FREE char *vector = text_format("[%s]", list);
    buffer_format(out, "\t%u -> %u [", from, to);
    put_attribute(out, "label", vector, false);
    put_attribute(out, "bv", vector, false);
    buffer_add(out, "];\n");
}

void report_write_dot(const struct report *report, bool by_function, struct buffer *out) {
    AUTO(view_release) struct view view;
    AUTO(layout_release) struct layout layout;
    view_init(&view, &report->tree,
              (struct view_options){
                  .by_function = by_function, .internals = true, .threads = THREADS_ALL});
    layout_init(&layout, &view.tree, report->suspects);
    buffer_add(out, "digraph G {\n\tnode [shape=record,style=filled,labeljust=c,height=0.2];\n");
    for (uint32_t position = 0; position < layout.count; position++) {
        node_id id = layout.order[position];
        write_node(out, position, &tree_node(&view.tree, id)->frame, layout.of[id].ranks);
    }
    for (uint32_t position = 1; position < layout.count; position++) {
        node_id id = layout.order[position];
        write_edge(out, layout.of[tree_node(&view.tree, id)->parent].position, position,
                   layout.of[id].ranks);
    }
    buffer_add(out, "}\n");
}
