#include "tree-merge/formats/folded.h"

#include <string.h>

static void write_frame(const struct frame *frame, struct buffer *out) {
    size_t start = out->size;
    AUTO_FREE char *name = frame_full_name(frame);
    buffer_add(out, name);
    if (frame->file)
        buffer_format(out, " (%s)", frame_place(frame).text);
    for (char *at = out->data + start; (at = strchr(at, ';'));)
        *at = ':';
}

static void write_stack(const struct tree *tree, node_id end, struct buffer *out) {
    const struct node *node = tree_node(tree, end);
    AUTO_RANKSET rankset *ranks = rankset_union(node->ends, ROLE_COUNT);
    if (!ranks)
        return;
    AUTO_FREE struct frame *frames = tree_frames(tree, end);
    for (uint32_t i = 0; i < node->depth; i++) {
        buffer_add(out, i ? ";" : "");
        write_frame(&frames[i], out);
    }
    buffer_format(out, "%s %u\n", end == ROOT ? FRAME_UNKNOWN : "", rankset_count(ranks));
}

void report_write_folded(const struct report *report, struct view_options options,
                         struct buffer *out) {
    AUTO(view_release) struct view view;
    AUTO(layout_release) struct layout layout;
    view_init(&view, &report->tree, options);
    layout_init(&layout, &view.tree, report->suspects);
    for (size_t position = 0; position < layout.count; position++)
        write_stack(&view.tree, layout.order[position], out);
}
