// The interactive viewer: its state, and the loop that draws it and answers keys.
#pragma once

#include "viewer/model/browser.h"
#include "viewer/model/report_source.h"
#include "viewer/panes/pane.h"
#include "viewer/ui/prompt.h"

struct viewer {
    struct report_source *input;
    struct browser browser;
    struct short_string heading;
    char *verdict; // lines, with what has moved before them and what the report lacks after
    char *tables;  // of a profile, or NULL
    struct dump dump;

    struct viewport viewports[PANE_COUNT];
    enum pane_id list;  // the tree, the stacks or the moves
    enum pane_id focus; // help and the verdict are shown only while they have it
    bool zoomed;

    struct prompt prompt;
    struct short_string pattern; // of the search; may be empty
    node_id search_start;
    char *message; // for the last line, until the next key; or NULL
    bool warns;    // the message is of a failure
    bool quits;
};

// Takes over the terminal until the user quits. The report source may change meanwhile.
bool viewer_run(struct report_source *input, struct view_options options, struct error *error);

void viewer_say(struct viewer *viewer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void viewer_warn(struct viewer *viewer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Asks for a new snapshot of a running job, or reads the files again.
void viewer_refresh(struct viewer *viewer);
