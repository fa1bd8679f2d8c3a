#include "tree-merge/render/print_view.h"

void figure_init(struct figure *figure, const struct report *report, struct view_options options) {
    AUTO(ledger_release) struct ledger ledger;
    ledger_init(&ledger, report);
    view_init(&figure->view, &report->tree, options);
    layout_init(&figure->layout, &figure->view.tree, report->suspects);
    shares_init(&figure->shares, &ledger, &figure->view.tree, &figure->layout,
                figure->view.shown_as, options.only);
    if (figure->shares.of)
        shares_sort(&figure->shares, &figure->view.tree, HEAVIEST_FIRST, &figure->layout);
}

void figure_release(struct figure *figure) {
    shares_release(&figure->shares);
    layout_release(&figure->layout);
    view_release(&figure->view);
}

void figure_write_shares(const struct figure *figure, struct buffer *out) {
    const struct shares *shares = &figure->shares;
    buffer_add(out, " Share  Imbal\n");
    for (size_t position = 1; position < figure->layout.count; position++) {
        node_id id = figure->layout.order[position];
        const struct node *node = tree_node(&figure->view.tree, id);
        uint64_t samples = shares->of[id].weight.sum;
        if (shares_fraction(shares, samples) >= 0.001)
            buffer_format(out, "%6s  %5s%*s%s\n", shares_percent(shares, samples).text,
                          shares_imbalance(shares, id).text, 2 * (int)node->depth, "",
                          frame_label(&node->frame).text);
    }
}
