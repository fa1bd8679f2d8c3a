// A report being browsed: which display tree is shown, what is folded, and where the cursor is. It
// knows nothing of the terminal.
#pragma once

#include "viewer/model/display_cache.h"

struct browser {
    const struct report *report;
    bool has_lines;              // some frame of the report has a line number
    struct view_options options; // the browser holds a reference to `only`
    struct self_samples self_samples;
    bool shows_callers; // the tree is inverted; only a profile can be, or be sorted
    enum ordering ordering;
    struct display_tree *display;
    bool *folded;        // by node of the display tree
    ARRAY(node_id) rows; // the nodes that no fold hides, in order
    node_id selected;    // ROOT only if the display tree is empty
    uint32_t rank;       // the selected rank: one of those of the selected node
    node_id anchor;      // the frame of that rank, in the report's tree, that the node stands for

    struct display_cache displays;
    ARRAY(node_id) ends; // where stacks end in the report's tree, heaviest first
};

static inline bool browser_has_samples(const struct browser *browser) {
    return tree_has_samples(&browser->report->tree);
}

// Starts on the failing frame. The report must outlive the browser.
void browser_init(struct browser *browser, const struct report *report,
                  struct view_options options);
void browser_release(struct browser *browser);

// Changes the display tree, and keeps the cursor and the folds on the same frames if they are still
// shown.
void browser_show(struct browser *browser, struct view_options options);
// Inverts a profile's tree, or turns it back. Callers start folded, with the cursor on the first.
void browser_show_callers(struct browser *browser, bool callers);
void browser_sort(struct browser *browser, enum ordering ordering);
// Does a little of the work on the display trees that the next key may ask for. The browser is
// prepared when there is none left.
void browser_prepare(struct browser *browser);
bool browser_is_prepared(struct browser *browser);

// These unfold whatever hides the node. The rank stays if the node has it.
void browser_select(struct browser *browser, node_id id);
// The innermost line of the user's in the failing stack, else in a suspect's, else in the rarest.
// Of a profile's stacks it takes the heaviest.
void browser_select_suspect(struct browser *browser);
// How the selected rank failed, if it did so at or under the selected frame.
const struct failure *browser_failure(const struct browser *browser);
// Where the rank's lead stack, or its heaviest, ends in the display tree; ROOT if it has none
// there.
node_id browser_stack_end(const struct browser *browser, uint32_t rank);
// Goes there, if there is such a place.
bool browser_select_rank(struct browser *browser, uint32_t rank);
// Takes the next or previous rank of the selected node, going round.
void browser_step_rank(struct browser *browser, bool forward);
// Goes to the next or previous frame at which a stack ends. False if there is none.
bool browser_step_stack(struct browser *browser, bool forward);
// The selected node's place in `rows`.
size_t browser_row(const struct browser *browser);

void browser_fold(struct browser *browser, node_id id, bool folded);
// Folds every branch that does not fork again, or unfolds everything.
void browser_fold_all(struct browser *browser, bool folded);
// Call this after changing `folded` directly. A cursor that is now hidden moves up to the fold.
void browser_apply_folds(struct browser *browser);
