#include "tree-merge/render/folded.h"

#include <inttypes.h>
#include <string.h>

#include "tree-merge/render/print_view.h"

static void write_frame(const struct frame *frame, struct buffer *out) {
    size_t start = out->size;
    AUTO_FREE char *name = frame_full_name(frame);
    buffer_add(out, name);
    if (frame->file)
        buffer_format(out, " (%s)", frame_place(frame).text);
    for (char *at = out->data + start; (at = strchr(at, ';'));)
        *at = ':';
}

static void write_stack(const struct print_view *printed, node_id end, struct buffer *out) {
    const struct tree *tree = &printed->view.tree;
    const struct node *node = tree_node(tree, end);
    AUTO_RANKSET rankset *ranks = rankset_union(node->ends, ROLE_COUNT);
    uint64_t count =
        printed->node_samples.of ? printed->node_samples.of[end].self : rankset_count(ranks);
    if (!count)
        return;
    AUTO_FREE struct frame *frames = tree_frames(tree, end);
    for (uint32_t i = 0; i < node->depth; i++) {
        buffer_add(out, i ? ";" : "");
        write_frame(&frames[i], out);
    }
    buffer_format(out, "%s %" PRIu64 "\n", end == ROOT ? FRAME_UNKNOWN : "", count);
}

void report_write_folded(const struct report *report, struct view_options options,
                         struct buffer *out) {
    AUTO(print_view_release) struct print_view printed;
    print_view_init(&printed, report, options);
    for (size_t position = 0; position < printed.layout.count; position++)
        write_stack(&printed, printed.layout.order[position], out);
}
