// The timeline on the screen.
#pragma once

#include "viewer/panes/draw.h"
#include "viewer/timeline/timeline.h"

// The chart, and under it what the cursor is on. Or else only the source.
void timeline_draw(struct timeline *timeline, struct box area);

// Puts the cursor on a place of the screen. False if the chart is not there.
bool timeline_point(struct timeline *timeline, int row, int column);
