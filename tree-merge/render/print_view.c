#include "tree-merge/render/print_view.h"

void print_view_init(struct print_view *printed, const struct report *report,
                     struct view_options options) {
    AUTO(self_samples_release) struct self_samples self_samples;
    self_samples_init(&self_samples, report);
    tree_view_init(&printed->view, &report->tree, options);
    layout_init(&printed->layout, &printed->view.tree, report->suspects);
    node_samples_init(&printed->node_samples, &self_samples, &printed->view.tree, &printed->layout,
                      printed->view.shown_as, options.only);
    if (printed->node_samples.of)
        node_samples_sort(&printed->node_samples, &printed->view.tree, HEAVIEST_FIRST,
                          &printed->layout);
}

void print_view_release(struct print_view *printed) {
    node_samples_release(&printed->node_samples);
    layout_release(&printed->layout);
    tree_view_release(&printed->view);
}

void print_view_write_samples(const struct print_view *printed, struct buffer *out) {
    const struct node_samples *node_samples = &printed->node_samples;
    buffer_add(out, " Share  Imbal  (share of the ranks' total time, callees included)\n");
    for (size_t position = 1; position < printed->layout.count; position++) {
        node_id id = printed->layout.order[position];
        const struct node *node = tree_node(&printed->view.tree, id);
        uint64_t samples = node_samples->of[id].weight.sum;
        if (node_samples_fraction(node_samples, samples) >= 0.001)
            buffer_format(out, "%6s  %5s%*s%s\n", node_samples_percent(node_samples, samples).text,
                          node_samples_imbalance(node_samples, id).text, 2 * (int)node->depth, "",
                          frame_label(&node->frame).text);
    }
}
