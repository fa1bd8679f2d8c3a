// The parts of the details pane. Each writes nothing if the report has nothing for it.
#pragma once

#include "viewer/model/browser.h"
#include "viewer/panes/draw.h"

void details_put_label(struct draw_context *canvas, const char *label);
// A label and a value that wraps; nothing if the value is NULL or empty.
void details_put_field(struct draw_context *canvas, const char *label, enum style style,
                       const char *value);

// details_records.c: what a rank waits for, and its last MPI calls.
void details_put_waits(const struct report *report, uint32_t rank, struct draw_context *canvas);
void details_put_recent(const struct report *report, uint32_t rank, struct draw_context *canvas);

// details_os_waits.c: what a rank waits for outside MPI, and the file locks that it holds.
void details_put_os_waits(const struct report *report, uint32_t rank, struct draw_context *canvas);

// "rank 3" or "any rank".
struct short_string details_peer(const struct comm_record *record, uint32_t rank);

// details_queues.c: its open receives and sends, and the messages that it has not asked for.
void details_put_queues(const struct report *report, uint32_t rank, struct draw_context *canvas);

// values.c: the variables of the selected frame, first those that its line names.
void details_put_values(const struct browser *browser, struct draw_context *canvas);

// details_profile.c: the samples of the selected node, and how a rank spent its time.
void details_put_share(const struct browser *browser, struct draw_context *canvas);
void details_put_areas(const struct report *report, uint32_t rank, struct draw_context *canvas);

// details_tuning.c: the compiler's note on the selected loop, and counters.
void details_put_tuning(const struct browser *browser, struct draw_context *canvas);
// The hot loop that a node of the report's tree is in, or NULL.
const struct hot_loop *details_loop_at(const struct report *report, node_id id);
