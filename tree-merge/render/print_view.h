// A view of a report as it is printed: in order and, for a profile, with its samples.
#pragma once

#include "tree-merge/analysis/node_samples.h"
#include "tree-merge/model/tree_view.h"

struct print_view {
    struct tree_view view;
    struct layout layout; // of a profile, the heaviest first
    struct node_samples node_samples;
};

void print_view_init(struct print_view *printed, const struct report *report,
                     struct view_options options);
void print_view_release(struct print_view *printed);

// For a profile: a line for each frame with a thousandth of the samples or more.
void print_view_write_samples(const struct print_view *printed, struct buffer *out);
