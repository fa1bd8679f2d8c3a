// The parts of the details pane. Each writes nothing if the report has nothing for it.
#pragma once

#include "viewer/model/browser.h"
#include "viewer/panes/draw.h"

// A label and a value that wraps; nothing if the value is NULL or empty.
void details_put_field(struct draw_context *canvas, const char *label, enum style style,
                       const char *value);

// details_records.c: what a rank waits for, and its last MPI calls.
void details_put_waits(const struct report *report, uint32_t rank, struct draw_context *canvas);
void details_put_recent(const struct report *report, uint32_t rank, struct draw_context *canvas);

// details_profile.c: the samples of the selected node, and how a rank spent its time.
void details_put_share(const struct browser *browser, struct draw_context *canvas);
void details_put_areas(const struct report *report, uint32_t rank, struct draw_context *canvas);
