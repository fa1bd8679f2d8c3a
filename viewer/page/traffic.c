// The matrix of who sends how much to whom.
#include <inttypes.h>

#include "viewer/page/excerpt.h"

// The frame is in the units of the viewBox.
enum { BIN_LIMIT = 64, MARGIN = 64, SIDE = 512, TICK_LIMIT = 8, LABELLED_BINS = 8 };

struct flow {
    uint64_t bytes, messages;
};

struct matrix {
    uint32_t first, last, per_bin, bins;
    struct flow flows[BIN_LIMIT][BIN_LIMIT]; // by sender and receiver
    struct flow all, elsewhere;
    uint64_t most_bytes;
    bool has_gaps;
};

static void add(struct flow *flow, const struct trace_message *message) {
    flow->bytes += message->bytes;
    flow->messages++;
}

static void add_lane(struct matrix *matrix, const struct excerpt *excerpt,
                     const struct lane *lane) {
    struct call_range range = excerpt_calls(excerpt, lane);
    struct flow *row = matrix->flows[(lane->rank - matrix->first) / matrix->per_bin];
    for (size_t i = range.first, count; i < range.end; i++) {
        const struct trace_message *messages = lane_messages(lane, &lane->calls[i], &count);
        matrix->has_gaps |= lane->calls[i].region < FIRST_CALL_REGION;
        for (size_t j = 0; j < count; j++) {
            uint32_t peer = messages[j].peer;
            if (messages[j].kind != MESSAGE_SENT)
                continue;
            if (peer < matrix->first || peer > matrix->last) {
                add(&matrix->elsewhere, &messages[j]);
                continue;
            }
            struct flow *flow = &row[(peer - matrix->first) / matrix->per_bin];
            add(flow, &messages[j]);
            add(&matrix->all, &messages[j]);
            matrix->most_bytes = MAX(matrix->most_bytes, flow->bytes);
        }
    }
}

static struct short_string bin_phrase(const struct matrix *matrix, uint32_t bin) {
    uint32_t first = matrix->first + bin * matrix->per_bin;
    uint32_t last = MIN(first + matrix->per_bin - 1, matrix->last);
    return first == last ? short_format("rank %u", first)
                         : short_format("ranks %u-%u", first, last);
}

static struct short_string flow_phrase(struct flow flow) {
    return short_format("%" PRIu64 " bytes in %" PRIu64 " message%s", flow.bytes, flow.messages,
                        flow.messages == 1 ? "" : "s");
}

// The lightest shade still differs from an empty cell.
static void write_cell(const struct matrix *matrix, uint32_t from, uint32_t to,
                       struct buffer *out) {
    struct flow flow = matrix->flows[from][to];
    double side = (double)SIDE / matrix->bins, x = MARGIN + side * to, y = MARGIN + side * from;
    double share = (double)flow.bytes / (double)MAX(matrix->most_bytes, 1);
    buffer_format(out,
                  "<rect class=\"flow\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\""
                  " opacity=\"%.2f\"><title>From %s to %s: %s</title></rect>\n",
                  x, y, side, side, 0.15 + 0.85 * share, bin_phrase(matrix, from).text,
                  bin_phrase(matrix, to).text, flow_phrase(flow).text);
    if (matrix->bins <= LABELLED_BINS)
        buffer_format(out, "<text class=\"amount%s\" x=\"%.1f\" y=\"%.1f\">%s</text>\n",
                      share > 0.6 ? " dark" : "", x + side / 2, y + side / 2,
                      size_phrase(flow.bytes).text);
}

static void write_axes(const struct matrix *matrix, struct buffer *out) {
    buffer_format(out,
                  "<rect class=\"ground\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>"
                  "<text x=\"%d\" y=\"24\">receiver</text>"
                  "<text transform=\"translate(8 %d) rotate(-90)\">sender</text>\n",
                  MARGIN, MARGIN, SIDE, SIDE, MARGIN + SIDE / 2, MARGIN + SIDE / 2);
    for (uint32_t bin = 0; bin < matrix->bins; bin += (matrix->bins - 1) / TICK_LIMIT + 1) {
        double middle = MARGIN + SIDE * (bin + 0.5) / matrix->bins;
        uint32_t rank = matrix->first + bin * matrix->per_bin;
        buffer_format(out,
                      "<text x=\"%.1f\" y=\"%d\">%u</text>"
                      "<text class=\"left\" x=\"%d\" y=\"%.1f\">%u</text>\n",
                      middle, MARGIN - 12, rank, MARGIN - 6, middle, rank);
    }
}

static void write_matrix(const struct matrix *matrix, struct buffer *out) {
    buffer_format(out, "<svg class=\"matrix\" viewBox=\"0 0 %d %d\">\n", MARGIN + SIDE + 16,
                  MARGIN + SIDE + 2);
    write_axes(matrix, out);
    for (uint32_t from = 0; from < matrix->bins; from++)
        for (uint32_t to = 0; to < matrix->bins; to++)
            if (matrix->flows[from][to].messages)
                write_cell(matrix, from, to, out);
    buffer_format(out, "</svg>\n<p class=\"scale\">0 <b></b> %s</p>\n",
                  size_phrase(matrix->most_bytes).text);
}

static void write_remark(const struct matrix *matrix, struct buffer *out) {
    buffer_format(out, "<p class=\"remark\">Sent point to point: %s. Collectives do not count.",
                  flow_phrase(matrix->all).text);
    if (matrix->per_bin > 1)
        buffer_format(out, " A cell is the sum over %u senders and %u receivers.", matrix->per_bin,
                      matrix->per_bin);
    if (matrix->elsewhere.messages)
        buffer_format(out, " Sent to other ranks: %s.", flow_phrase(matrix->elsewhere).text);
    if (matrix->has_gaps)
        buffer_add(out, " Messages in the unknown parts of the trace are missing.");
    buffer_add(out, "</p>\n");
}

void traffic_write(const struct excerpt *excerpt, struct buffer *out) {
    AUTO_FREE struct matrix *matrix = NEW(struct matrix, 1);
    matrix->first = excerpt->lanes.items[0]->rank;
    matrix->last = excerpt->lanes.items[excerpt->lanes.count - 1]->rank;
    matrix->per_bin = (matrix->last - matrix->first) / BIN_LIMIT + 1;
    matrix->bins = (matrix->last - matrix->first) / matrix->per_bin + 1;
    ARRAY_EACH (lane, excerpt->lanes)
        add_lane(matrix, excerpt, *lane);
    buffer_add(out, "<details id=\"traffic\" open><summary><h2>Messages</h2></summary>\n");
    write_remark(matrix, out);
    if (matrix->all.messages)
        write_matrix(matrix, out);
    buffer_add(out, "</details>\n");
}
