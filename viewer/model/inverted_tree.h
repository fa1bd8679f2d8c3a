// A view turned over: its roots are where stacks end, and under each frame are its callers.
#pragma once

#include "tree-merge/model/tree_view.h"

// Stacks that share their outer frames share no nodes once they are turned, so this can be large.
bool callers_fit(const struct tree *source);

// Unless `internals`, a stack that ends in inline code of the standard library starts at the line
// that uses it, as in the summary. In the result, `shown_as` is ROOT for the frames of `source` at
// which no stack ends.
void callers_init(struct tree_view *callers, const struct tree_view *upright,
                  const struct tree *source, bool internals);
