// The whole screen: the heading, the verdict, the panes that fit, and the last line.
#pragma once

#include "viewer/ui/terminal.h"
#include "viewer/ui/viewer.h"

void screen_draw(struct viewer *viewer);
// Answers the mouse, by what was last drawn under it.
void screen_point(struct viewer *viewer, struct event event);
