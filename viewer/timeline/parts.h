// The parts that timeline_draw.c arranges.
#pragma once

#include "viewer/panes/draw.h"
#include "viewer/timeline/timeline.h"

// chart.c
enum { AXIS_ROWS = 2 };
// The columns that the names of the rows take.
int chart_margin(const struct timeline *timeline, size_t rows);
// The axis and the rows, with the names left of the timeline's `chart_left`.
void chart_draw(struct timeline *timeline, struct box box);
void chart_put_legend(struct draw_context *canvas);

// selection.c
struct short_string selection_source_title(const struct timeline *timeline);
void selection_draw_source(struct timeline *timeline, struct box box);
void selection_draw_details(const struct timeline *timeline, struct box box);
