// Panes. Each is a table of callbacks, and the screen treats them all alike.
#pragma once

#include "viewer/model/display_tree.h"
#include "viewer/panes/draw.h"

struct viewer;

enum pane_id {
    PANE_TREE,
    PANE_STACKS,
    PANE_MOVES,
    PANE_SOURCE,
    PANE_DETAILS,
    PANE_HELP,
    PANE_VERDICT,
    PANE_VALUES,
    PANE_COUNT
};

static inline bool pane_fills_screen(enum pane_id id) {
    return id == PANE_HELP || id == PANE_VERDICT || id == PANE_VALUES;
}

// A pane is a list, with a cursor that selects something, or else a text that scrolls.
struct pane {
    struct short_string (*title)(const struct viewer *viewer);

    size_t (*count)(const struct viewer *viewer);
    void (*draw_row)(const struct viewer *viewer, size_t row, struct draw_context *canvas);
    size_t (*cursor)(const struct viewer *viewer);
    void (*choose)(struct viewer *viewer, size_t row);

    // Leaves the canvas's position below its last row.
    void (*draw_text)(const struct viewer *viewer, struct draw_context *canvas);
    // The row to put in the middle when the selection changes. May be NULL.
    size_t (*middle)(const struct viewer *viewer);
};

extern const struct pane tree_pane, stacks_pane, moves_pane, source_pane, details_pane, help_pane,
    verdict_pane, values_pane;
extern const struct pane *const panes[PANE_COUNT];

// Where a pane is, and how far it is scrolled.
struct viewport {
    struct box box; // under its title; empty if it is not shown
    size_t first_row, rows;
    int first_column;
    size_t chosen;  // the row of a list that was last chosen
    size_t clicked; // 1 more than the row that was last clicked, while the cursor is on it
    node_id anchor; // the selection for which a text was last placed
    bool is_placed;
};

enum { FARTHEST = 1 << 30 }; // more rows than any pane has

// Moves a list's cursor, or scrolls a text.
void pane_move(struct viewer *viewer, enum pane_id id, long rows);
void pane_draw(struct viewer *viewer, enum pane_id id);

// Writes the verdict's lines, up to `end` or with NULL all.
void pane_put_verdict(const char *verdict, const char *end, struct draw_context *canvas);

// The columns that open a row of a list: the ranks, and how many they are.
void pane_put_ranks(const struct viewer *viewer, const rankset *ranks, enum style style, int width,
                    struct draw_context *canvas);
// In a profile, these take their place: the share of samples as a number and a bar.
void pane_put_share(const struct display_tree *display, node_id id, uint64_t samples,
                    struct draw_context *canvas);
// Red if they are all suspects, else the colour of the node's ranks.
enum style pane_ranks_style(const struct display_tree *display, node_id id);
// " SIGSEGV ", or " SIGSEGV on [2] " where other ranks have the frame too. Empty if none failed.
struct short_string pane_failure_mark(const struct display_tree *display, node_id id);
// What is said beside a frame: a failure, or that it ends another thread.
void pane_put_marks(const struct display_tree *display, node_id id, enum role role,
                    struct draw_context *canvas);
