// The timeline's keys and mouse. While it is shown, its tables take the place of those in keys.h.
#pragma once

#include "viewer/ui/keys.h"
#include "viewer/ui/terminal.h"

extern const struct key_binding timeline_key_table[];
extern const struct hint timeline_hint_table[];

// Reads the trace, the first time.
void act_show_timeline(struct viewer *viewer, int unused);
void timeline_answer_mouse(struct viewer *viewer, struct event event);
