// The state of the interactive viewer. The panes draw it, and the keys in ui/ change it.
#pragma once

#include "viewer/model/browser.h"
#include "viewer/model/report_source.h"
#include "viewer/panes/pane.h"

// What some keys do, and their line in the help.
struct key_binding {
    const char *keys; // as struct event names them, between spaces; NULL for a heading
    void (*act)(struct viewer *viewer, int argument);
    int argument;
    const char *help;
};

// Something that the user is asked on the last line.
struct prompt_kind {
    const char *label, *example;
    void (*accept)(struct viewer *viewer, const char *text);
    // These may be NULL.
    void (*change)(struct viewer *viewer, const char *text);
    void (*cancel)(struct viewer *viewer);
};

struct prompt {
    const struct prompt_kind *kind; // NULL while the prompt is closed
    struct short_string answer;
};

struct viewer {
    struct report_source *input;
    struct browser browser;
    struct short_string heading;
    char *verdict; // lines, with what has moved before them and what the report lacks after
    char *tables;  // of a profile, or NULL
    struct dump dump;
    const struct key_binding *bindings; // for the help; ends with a NULL help

    struct viewport viewports[PANE_COUNT];
    enum pane_id list;  // the tree, the stacks or the moves
    enum pane_id focus; // help and the verdict are shown only while they have it
    bool zoomed;

    char *trace_anchor;        // NULL if the report has no trace
    struct timeline *timeline; // NULL until that has been read
    bool shows_timeline;       // in place of the panes

    struct prompt prompt;
    struct short_string pattern; // of the search; may be empty
    node_id search_start;
    char *message; // for the last line, until the next key; or NULL
    bool warns;    // the message is of a failure
    bool quits;
};

static inline bool viewer_is_in_timeline(const struct viewer *viewer) {
    return viewer->shows_timeline && !pane_fills_screen(viewer->focus);
}

// These set the message.
void viewer_say(struct viewer *viewer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void viewer_warn(struct viewer *viewer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
