// The data of the page's timeline. A small trace goes in whole. Of a large one the page gets each
// kind's share of a grid of cells, and only the longest calls.
//
//   rows     {label, name, calls, cells}
//   calls    six numbers each: its start less the last call's, its duration, its `outside`, and
//            indices of its site, of the text on its messages, and of the text that names its rank
//   cells    CELL_DIGITS digits of base 64 each: the six shares, then 1 + the longest call's site
//   sites    {name, kind, caller, file, line}, with {first, lines} or {problem}
//   texts    strings
#include <inttypes.h>

#include "common/hash_index.h"
#include "viewer/model/source_files.h"
#include "viewer/page/excerpt.h"
#include "viewer/trace/trace_wording.h"

// These bound the page's size. A call weighs 1, and 1 more for each phrase on its messages.
enum {
    WHOLE_WEIGHT = 200000,
    LONGEST_WEIGHT = 50000,
    PHRASE_LIMIT = 6,
    ROW_LIMIT = 256,
    CELL_LIMIT = 1 << 19,
    COLUMN_LIMIT = 1 << 16,
    CONTEXT_LINES = 4,
};
enum { DIGIT_BITS = 6, FULL_SHARE = 63, SITE_DIGITS = 3 };
enum { CELL_DIGITS = REGION_KIND_COUNT + SITE_DIGITS };

struct data_writer {
    const struct excerpt *excerpt;
    struct buffer *out;
    size_t lanes_per_row;
    struct time_grid grid; // without cells if the page has every call
    nanos shortest;        // of the calls that it has
    size_t all_calls, kept_calls;

    uint32_t *site_numbers; // by region: 1 + its index in `sites`, or 0
    ARRAY(uint32_t) sites;
    ARRAY(char *) texts;
    struct hash_index text_index;
};

// No text can end the script element, since none keeps a "<".
static void put_string(struct buffer *out, const char *text) {
    AUTO_FREE char *safe = text_escape(text ?: "", "\n");
    buffer_add(out, "\"");
    for (const char *at = safe; *at; at++)
        if (strchr("\"\\<\n", *at))
            buffer_format(out, "\\u%04x", *at);
        else
            buffer_append(out, at, 1);
    buffer_add(out, "\"");
}

static void put_member(struct buffer *out, const char *opening, const char *text) {
    buffer_add(out, opening);
    put_string(out, text);
}

static size_t text_number_of(struct data_writer *writer, const char *text) {
    uint64_t hash = text_hash(text, strlen(text));
    for (size_t cursor = 0, i; hash_index_next(&writer->text_index, hash, &cursor, &i);)
        if (i < writer->texts.count && strcmp(writer->texts.items[i], text) == 0)
            return i;
    hash_index_add(&writer->text_index, hash, writer->texts.count);
    *ARRAY_ADD(writer->texts) = text_copy(text);
    return writer->texts.count - 1;
}

static uint32_t site_number_of(struct data_writer *writer, uint32_t region) {
    if (!writer->site_numbers[region]) {
        *ARRAY_ADD(writer->sites) = region;
        writer->site_numbers[region] = writer->sites.count;
    }
    return writer->site_numbers[region] - 1;
}

// Durations fall into classes, of which there are 1024 between a duration and its double.
enum { CLASS_BITS = 10, CLASS_COUNT = 64 << CLASS_BITS };

static size_t class_of(nanos duration) {
    int shift = MAX(0, 63 - __builtin_clzll(duration | 1) - CLASS_BITS);
    return ((size_t)shift << CLASS_BITS) + (duration >> shift);
}

static nanos class_start(size_t class) {
    size_t shift = MAX(class >> CLASS_BITS, 1) - 1;
    return (nanos)(class - (shift << CLASS_BITS)) << shift;
}

static void plan(struct data_writer *writer) {
    const struct excerpt *excerpt = writer->excerpt;
    AUTO_FREE size_t *weights = NEW(size_t, CLASS_COUNT);
    size_t total = 0;
    ARRAY_EACH (lane, excerpt->lanes) {
        struct call_range range = excerpt_calls(excerpt, *lane);
        for (size_t i = range.first, messages; i < range.end; i++) {
            const struct trace_call *call = &(*lane)->calls[i];
            lane_messages(*lane, call, &messages);
            weights[class_of(call->end - call->start)] += 1 + MIN(messages, PHRASE_LIMIT);
            total += 1 + MIN(messages, PHRASE_LIMIT);
            writer->all_calls += call->region >= FIRST_CALL_REGION;
        }
    }
    writer->lanes_per_row = 1;
    if (total + excerpt->lanes.count <= WHOLE_WEIGHT)
        return;
    size_t class = 0;
    for (; total > LONGEST_WEIGHT; class ++)
        total -= weights[class];
    writer->shortest = class_start(class);
    writer->lanes_per_row = (excerpt->lanes.count - 1) / ROW_LIMIT + 1;
    size_t rows = (excerpt->lanes.count - 1) / writer->lanes_per_row + 1;
    nanos last = excerpt->to - excerpt->from - 1;
    nanos step = last / (nanos)MIN(CELL_LIMIT / rows, COLUMN_LIMIT) + 1;
    writer->grid = (struct time_grid){excerpt->from, step, last / step + 1};
}

static size_t describe_messages(struct data_writer *writer, const struct lane *lane,
                                const struct trace_call *call) {
    struct message_phrase phrases[PHRASE_LIMIT];
    AUTO(buffer_release) struct buffer text = {0};
    size_t count =
        call_describe_messages(writer->excerpt->trace, lane, call, phrases, PHRASE_LIMIT);
    for (size_t i = 0; i < count; i++)
        buffer_format(&text, "%s%s %s", i ? "\n" : "", phrases[i].label, phrases[i].text.text);
    return text_number_of(writer, text.data ?: "");
}

static void write_calls(struct data_writer *writer, const struct lane *const *lanes, size_t count) {
    const char *comma = "";
    nanos last = 0;
    for (const struct lane *const *lane = lanes; lane < lanes + count; lane++) {
        struct call_range range = excerpt_calls(writer->excerpt, *lane);
        size_t name = SIZE_MAX;
        for (size_t i = range.first; i < range.end; i++) {
            const struct trace_call *call = &(*lane)->calls[i];
            if (call->end - call->start < writer->shortest)
                continue;
            name = name == SIZE_MAX ? text_number_of(writer, lane_phrase(*lane).text) : name;
            size_t messages = describe_messages(writer, *lane, call);
            buffer_format(writer->out, "%s%" PRId64 ",%" PRId64 ",%u,%u,%zu,%zu", comma,
                          call->start - last, call->end - call->start, (unsigned)call->outside,
                          site_number_of(writer, call->region), messages, name);
            writer->kept_calls += call->region >= FIRST_CALL_REGION;
            last = call->start;
            comma = ",";
        }
    }
}

struct longest_call {
    nanos overlap;
    uint32_t region;
};

static void find_longest(const struct data_writer *writer, const struct lane *lane,
                         struct longest_call *cells) {
    struct time_grid grid = writer->grid;
    struct call_range range = excerpt_calls(writer->excerpt, lane);
    for (size_t i = range.first; i < range.end; i++) {
        const struct trace_call *call = &lane->calls[i];
        nanos at = MAX(call->start, grid.from);
        for (size_t cell = (at - grid.from) / grid.step; cell < grid.count && at < call->end;
             cell++) {
            nanos end = MIN(call->end, grid.from + (nanos)(cell + 1) * grid.step);
            if (end - at > cells[cell].overlap)
                cells[cell] = (struct longest_call){end - at, call->region};
            at = end;
        }
    }
}

static void write_cells(struct data_writer *writer, const struct lane *const *lanes, size_t count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct time_grid grid = writer->grid;
    AUTO_FREE struct kind_times *times = NEW(struct kind_times, grid.count);
    AUTO_FREE struct longest_call *longest = NEW(struct longest_call, grid.count);
    for (size_t i = 0; i < count; i++) {
        lane_add_times(writer->excerpt->trace, lanes[i], grid, times);
        find_longest(writer, lanes[i], longest);
    }
    for (size_t i = 0; i < grid.count; i++) {
        char cell[CELL_DIGITS];
        nanos left = writer->excerpt->trace->length - grid.from - (nanos)i * grid.step;
        double scale = FULL_SHARE / ((double)MIN(left, grid.step) * (double)count);
        for (int kind = 0; kind < REGION_KIND_COUNT; kind++)
            cell[kind] = digits[(int)MIN(times[i].of[kind] * scale + 0.5, FULL_SHARE)];
        uint32_t site = longest[i].overlap ? 1 + site_number_of(writer, longest[i].region) : 0;
        site = site >> SITE_DIGITS * DIGIT_BITS ? 0 : site;
        for (int place = CELL_DIGITS - 1; place >= REGION_KIND_COUNT; place--, site >>= DIGIT_BITS)
            cell[place] = digits[site & FULL_SHARE];
        buffer_append(writer->out, cell, sizeof cell);
    }
}

static void write_row(struct data_writer *writer, const struct lane *const *lanes, size_t count) {
    struct short_string label = lane_label(lanes[0]), name = lane_phrase(lanes[0]);
    if (count > 1)
        name = short_format("Ranks %s-%s", label.text, lane_label(lanes[count - 1]).text);
    put_member(writer->out, "{\"label\":", label.text);
    put_member(writer->out, ",\"name\":", name.text);
    buffer_add(writer->out, ",\"calls\":[");
    write_calls(writer, lanes, count);
    buffer_add(writer->out, "],\"cells\":\"");
    if (writer->grid.count)
        write_cells(writer, lanes, count);
    buffer_add(writer->out, "\"}");
}

static void write_source(const struct trace_region *region, struct buffer *out) {
    const struct source_file *source = source_files_find(region->file);
    if (source->problem || region->line > source->lines.count) {
        put_member(out, ",\"problem\":",
                   source->problem ?: "The file has changed, and no longer has this line.");
        return;
    }
    size_t first = region->line - MIN(region->line - 1, CONTEXT_LINES);
    buffer_format(out, ",\"first\":%zu,\"lines\":[", first);
    for (size_t line = first; line <= MIN(region->line + CONTEXT_LINES, source->lines.count);
         line++) {
        AUTO_FREE char *text = source_file_line(source, line);
        put_member(out, line > first ? "," : "", text);
    }
    buffer_add(out, "]");
}

static void write_site(const struct trace_region *region, struct buffer *out) {
    put_member(out, "{\"name\":", region->name);
    put_member(out, ",\"caller\":", region->caller);
    put_member(out, ",\"file\":", region->file);
    buffer_format(out, ",\"line\":%u,\"kind\":%d", region->line, region->kind);
    if (region->file && region->line)
        write_source(region, out);
    else if (region->kind != REGION_UNKNOWN)
        put_member(out, ",\"problem\":",
                   "The caller has no line numbers: it is stripped, or was built without -g.");
    buffer_add(out, "}");
}

static void write_remark(const struct data_writer *writer, struct buffer *remark) {
    const struct excerpt *excerpt = writer->excerpt;
    if (excerpt->to - excerpt->from < excerpt->trace->length)
        buffer_format(remark, "This is a part of a trace of %s. ",
                      span_phrase(excerpt->trace->length).text);
    if (!writer->grid.count) {
        buffer_format(remark, "The page holds each of the %zu calls.", writer->all_calls);
        return;
    }
    buffer_format(remark, "%zu calls are too many for a page, so it holds sums over steps of %s",
                  writer->all_calls, span_phrase(writer->grid.step).text);
    if (writer->lanes_per_row > 1)
        buffer_format(remark, " and groups of %zu ranks", writer->lanes_per_row);
    if (writer->kept_calls)
        buffer_format(remark, ", and the %zu calls of at least %s", writer->kept_calls,
                      span_phrase(writer->shortest).text);
    buffer_add(remark,
               ". For every call, choose a part with atpview's --time and --ranks, or press "
               "T in atpview.");
}

void timeline_data_write(const struct excerpt *excerpt, struct buffer *out, struct buffer *remark) {
    const struct trace *trace = excerpt->trace;
    struct data_writer writer = {excerpt, out, .site_numbers = NEW(uint32_t, trace->regions.count)};
    plan(&writer);
    buffer_format(out, "{\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"end\":%" PRId64, excerpt->from,
                  excerpt->to, trace->length);
    buffer_format(out, ",\"step\":%" PRId64 ",\"rows\":[", writer.grid.step);
    for (size_t i = 0; i < excerpt->lanes.count; i += writer.lanes_per_row) {
        buffer_add(out, i ? ",\n" : "\n");
        write_row(&writer, excerpt->lanes.items + i,
                  MIN(writer.lanes_per_row, excerpt->lanes.count - i));
    }
    buffer_add(out, "],\"sites\":[");
    for (size_t i = 0; i < writer.sites.count; i++) {
        buffer_add(out, i ? ",\n" : "\n");
        write_site(&trace->regions.items[writer.sites.items[i]], out);
    }
    buffer_add(out, "],\"texts\":[");
    ARRAY_EACH (text, writer.texts) {
        put_member(out, text > writer.texts.items ? "," : "", *text);
        free(*text);
    }
    buffer_add(out, "]}");
    write_remark(&writer, remark);
    free(writer.site_numbers);
    free(writer.sites.items);
    free(writer.texts.items);
    hash_index_release(&writer.text_index);
}
