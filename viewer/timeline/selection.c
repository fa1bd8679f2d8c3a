// What the timeline's cursor is on: the call, its messages and its source line.
#include "viewer/model/source_files.h"
#include "viewer/timeline/parts.h"
#include "viewer/trace/trace_wording.h"

enum { LABEL_WIDTH = 8, PHRASE_LIMIT = 64 };

static const struct trace_region *region_of(const struct timeline *timeline,
                                            const struct trace_call *call) {
    return &timeline->trace->regions.items[call->region];
}

static struct short_string place_phrase(const struct trace_region *region) {
    return region->file && region->line
               ? short_format("%s:%u", text_basename(region->file), region->line)
               : short_format("%s", region->caller ?: "");
}

// The calls on either side of a cursor that is outside MPI. They may be NULL.
struct neighbours {
    const struct trace_call *before, *after;
};

static struct neighbours find_neighbours(const struct timeline *timeline) {
    const struct lane *lane = timeline_lane(timeline);
    size_t next = lane_find(lane, timeline->time);
    return (struct neighbours){next ? &lane->calls[next - 1] : NULL,
                               next < lane->call_count ? &lane->calls[next] : NULL};
}

// Outside MPI, the rank is in the code that follows its last call. NULL if the lane has no calls.
static const struct trace_region *region_shown(const struct timeline *timeline,
                                               const char **relation) {
    const struct trace_call *call = timeline_call(timeline);
    struct neighbours around = find_neighbours(timeline);
    *relation = call ? "" : around.before ? "After " : "Before ";
    call = call ?: around.before ?: around.after;
    return call ? region_of(timeline, call) : NULL;
}

struct short_string selection_source_title(const struct timeline *timeline) {
    const char *relation;
    const struct trace_region *region = region_shown(timeline, &relation);
    if (!region || !region->file || !region->line)
        return short_format("Source");
    return short_format("%s%s%s%s", relation, place_phrase(region).text,
                        region->caller ? " in " : "", region->caller ?: "");
}

static void draw_lines(const struct source_file *source, uint32_t selected, long *shift,
                       struct box box) {
    long count = (long)source->lines.count, centred = (long)selected - 1 - box.height / 2;
    long last = MAX(count - box.height, 0), usual = MAX(0, MIN(centred, last));
    *shift = MAX(-usual, MIN(*shift, last - usual));
    int digits = (int)strlen(short_format("%ld", count).text);
    struct draw_context canvas = {.box = box};
    for (long line = usual + *shift + 1; line <= count && draw_is_visible(&canvas); line++) {
        AUTO_FREE char *text = source_file_line(source, line);
        if (line == selected)
            draw_band(&canvas, STYLE_BAR);
        draw_format(&canvas, STYLE_FAINT, "%c%*ld ", line == selected ? '>' : ' ', digits, line);
        draw_put(&canvas, STYLE_PLAIN, text);
        draw_next_row(&canvas);
    }
}

void selection_draw_source(struct timeline *timeline, struct box box) {
    const char *relation;
    const struct trace_region *region = region_shown(timeline, &relation);
    struct draw_context canvas = {.box = box, .column = 1};
    if (!region || region->kind == REGION_UNKNOWN)
        return;
    if (!region->file || !region->line) {
        draw_wrap(&canvas, STYLE_FAINT,
                  "The caller has no line numbers: it is stripped, or was built without -g.");
        return;
    }
    const struct source_file *source = source_files_find(region->file);
    if (source->problem)
        draw_wrap(&canvas, STYLE_FAINT, source->problem);
    else if (region->line > source->lines.count)
        draw_wrap(&canvas, STYLE_FAINT, "The file has changed, and no longer has this line.");
    else
        draw_lines(source, region->line, &timeline->source_shift, box);
}

static void put_field(struct draw_context *canvas, const char *label, enum style style,
                      const char *text) {
    draw_format(canvas, STYLE_FAINT, " %-*s", LABEL_WIDTH - 1, label);
    draw_put(canvas, style, text);
    draw_next_row(canvas);
}

static void put_times(const struct timeline *timeline, nanos start, nanos end,
                      struct draw_context *canvas) {
    nanos precision = MIN(timeline->grid.step, MAX(end - start, 1));
    put_field(canvas, "Lasts", STYLE_PLAIN,
              short_format("%s%s", span_phrase(end - start).text,
                           end == timeline->trace->length ? ", to the trace's end" : "")
                  .text);
    put_field(canvas, "Starts", STYLE_PLAIN, moment_phrase(start, end, precision).text);
}

static void put_neighbour(const struct timeline *timeline, const char *label,
                          const struct trace_call *call, struct draw_context *canvas) {
    if (!call)
        return;
    const struct trace_region *region = region_of(timeline, call);
    put_field(canvas, label, STYLE_PLAIN,
              short_format("%s %s", region->name, place_phrase(region).text).text);
}

static void draw_outside(const struct timeline *timeline, struct draw_context *canvas) {
    struct neighbours around = find_neighbours(timeline);
    put_field(canvas, "Call", STYLE_STRONG, "none: outside MPI");
    put_times(timeline, around.before ? around.before->end : 0,
              around.after ? around.after->start : timeline->trace->length, canvas);
    put_neighbour(timeline, "After", around.before, canvas);
    put_neighbour(timeline, "Before", around.after, canvas);
}

static void draw_call(const struct timeline *timeline, const struct trace_call *call,
                      struct draw_context *canvas) {
    const struct trace_region *region = region_of(timeline, call);
    struct lane_stretch column = timeline_survey(timeline);
    struct message_phrase phrases[PHRASE_LIMIT];
    put_field(canvas, region->kind == REGION_UNKNOWN ? "Trace" : "Call", STYLE_STRONG,
              short_format("%s  %s", region->name, place_phrase(region).text).text);
    put_times(timeline, call->start, call->end, canvas);
    long room = canvas->box.height - (long)canvas->row - (column.calls > 1);
    size_t count = call_describe_messages(timeline->trace, timeline_lane(timeline), call, phrases,
                                          MAX(2, MIN(room, PHRASE_LIMIT)));
    for (size_t i = 0; i < count; i++)
        put_field(canvas, phrases[i].label, STYLE_PLAIN, phrases[i].text.text);
    if (column.calls > 1)
        put_field(canvas, "Column", STYLE_PLAIN,
                  short_format("%zu calls, %.0f%% of its time", column.calls,
                               100 * column.busy / (double)timeline->grid.step)
                      .text);
}

void selection_draw_details(const struct timeline *timeline, struct box box) {
    struct draw_context canvas = {.box = box};
    const struct trace_call *call = timeline_call(timeline);
    if (call)
        draw_call(timeline, call, &canvas);
    else
        draw_outside(timeline, &canvas);
}
