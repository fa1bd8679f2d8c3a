// A view of a report as it is printed: in order and, for a profile, with its samples.
#pragma once

#include "tree-merge/analysis/node_samples.h"
#include "tree-merge/model/tree_view.h"

struct figure {
    struct view view;
    struct layout layout; // of a profile, the heaviest first
    struct shares shares;
};

void figure_init(struct figure *figure, const struct report *report, struct view_options options);
void figure_release(struct figure *figure);

// For a profile: a line for each frame with a thousandth of the samples or more.
void figure_write_shares(const struct figure *figure, struct buffer *out);
