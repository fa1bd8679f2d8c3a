// The inverted (bottom-up) tree of a view: its roots are where stacks end, and under each frame are
// its callers.
#pragma once

#include "tree-merge/model/tree_view.h"

// Whether it is small enough to make. Stacks that share their outer frames share no nodes in it.
bool inverted_tree_fits(const struct tree *source);

// Unless `internals`, a stack that ends in inline code of the standard library starts at the line
// that uses it, as in the summary. In the result, `shown_as` is ROOT for the frames of `source` at
// which no stack ends.
void inverted_tree_init(struct tree_view *callers, const struct tree_view *top_down,
                        const struct tree *source, bool internals);
