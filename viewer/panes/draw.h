// Drawing text in a box of the screen. Every character that the viewer shows goes through here,
// where control characters are escaped and what the locale lacks is replaced.
#pragma once

#include "tree-merge/rankset/rankset.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_PLACE,
    STYLE_LIBRARY,
    STYLE_WARNING,
    STYLE_FAILURE,
    STYLE_MATCH,
    STYLE_BAR,
    STYLE_KEY,
    STYLE_FOCUS,
    STYLE_CURSOR,
    // A timeline's cells that are partly, or mostly, in calls of one kind.
    STYLE_SEND,
    STYLE_SEND_FULL,
    STYLE_RECEIVE,
    STYLE_RECEIVE_FULL,
    STYLE_WAIT,
    STYLE_WAIT_FULL,
    STYLE_COLLECTIVE,
    STYLE_COLLECTIVE_FULL,
    STYLE_OTHER_CALL,
    STYLE_OTHER_CALL_FULL,
    STYLE_SUSPECTS,
    STYLE_RANKS, // the first of several
};

// Chooses colours for the terminal, or none under NO_COLOR.
void styles_init(void);
// A set keeps its colour for good, and sets that are first drawn together get different ones.
enum style style_of_ranks(const rankset *ranks);

struct box {
    int top, left, height, width;
};

// A canvas: a sheet of any size, of which the box shows a part, and a position on it.
// Starts as {.box = ...}.
struct draw_context {
    struct box box;
    size_t first_row; // of the sheet, at the top of the box
    int first_column;
    size_t row; // where the next text goes on the sheet
    int column;
    enum style band;     // unless plain, it overrides every style on this row
    const char *pattern; // to highlight, or NULL
};

struct box draw_begin_screen(void);
// Shows the terminal's cursor at the canvas's position, until the next draw_begin_screen.
void draw_show_cursor(const struct draw_context *canvas);

bool draw_is_visible(const struct draw_context *canvas);
// The columns between the canvas's position and the right edge.
int draw_room(const struct draw_context *canvas);
int draw_measure(const char *text);

void draw_put(struct draw_context *canvas, enum style style, const char *text);
void draw_format(struct draw_context *canvas, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Against the right edge, if that leaves a gap. Returns whether it did.
bool draw_put_right(struct draw_context *canvas, enum style style, const char *text);
// Repeats a character to the right edge.
void draw_fill(struct draw_context *canvas, enum style style, const char *character);
// Fills that fraction of `width` columns.
void draw_bar(struct draw_context *canvas, enum style style, double fraction, int width);
// Gives the whole row one style.
void draw_band(struct draw_context *canvas, enum style style);
// Breaks one line of text at spaces, goes on under where it began, and ends the row.
void draw_wrap(struct draw_context *canvas, enum style style, const char *text);
void draw_next_row(struct draw_context *canvas);
