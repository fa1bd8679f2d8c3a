// Finding frames by their function, their file and line or, without a file, their module. A pattern
// in lower case matches either case.
#pragma once

#include "viewer/model/display_tree.h"

// Where the pattern occurs in the text, or NULL.
const char *search_text(const char *text, const char *pattern);
// Whether any frame of the tree matches.
bool search_tree(const struct tree *tree, const char *pattern);

struct search_result {
    node_id node;         // ROOT if nothing matches
    size_t number, count; // it is match `number` of `count`, from 1
};
// The first match at or after a position in the layout, or the last one before it, going round.
struct search_result search_display(const struct display_tree *display, const char *pattern,
                                    size_t position, bool forward);
