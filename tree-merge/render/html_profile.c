#include "tree-merge/render/html_profile.h"

#include <inttypes.h>
#include <string.h>

#include "tree-merge/model/frame_kind.h"
#include "tree-merge/render/html_escape.h"
#include "tree-merge/render/print_view.h"
#include "tree-merge/render/profile_summary.h"
#include "tree-merge/render/tuning/counter_summary.h"
#include "tree-merge/render/tuning/loop_summary.h"

static const char styles[] =
    "<style>\n"
    ".user { --hue: 32 } .mpi { --hue: 208 } .other { --hue: 130 }\n"
    ".flames { position: relative; margin-top: .4rem; font: 12px/19px ui-monospace, monospace }\n"
    ".flames div { position: absolute; height: 19px; overflow: hidden; white-space: nowrap;"
    " text-overflow: ellipsis; text-indent: 3px; color: #111; box-shadow: inset -1px 0 Canvas;"
    " background: hsl(var(--hue) 80% var(--light)) }\n"
    ".flames div:hover, .plot g:hover { filter: brightness(.85) }\n"
    ".plot { width: 100%; font-size: 12px; fill: currentColor }\n"
    ".plot rect { fill: hsl(var(--hue) 75% 62%); shape-rendering: crispEdges }\n"
    ".plot .peak { fill: #d33 } .plot line { stroke: #8886 }\n"
    ".key { padding: .1em .6em; color: #111; background: hsl(var(--hue) 75% 68%) }\n"
    ".share { display: inline-block; width: 7em; text-align: right; background:"
    " linear-gradient(to right, #f93a var(--share), #8882 var(--share)) }\n"
    "#tables pre { white-space: pre; overflow-x: auto; border: 0; line-height: 1.4 }\n"
    "</style>\n";

static const char *const area_titles[AREA_COUNT] = {"user code", "MPI", "other"};

static void open_section(struct buffer *out, const char *id, const char *title) {
    buffer_format(out, "<details id=\"%s\" open><summary><h2>%s</h2></summary>\n", id, title);
}

static void write_key(struct buffer *out, const char *remark) {
    buffer_add(out, "<p>");
    for (enum area area = 0; area < AREA_COUNT; area++)
        buffer_format(out, "<span class=\"key %s\">%s</span> ", area_name(area), area_titles[area]);
    html_element(out, "span", "aside", remark);
    buffer_add(out, "</p></details>\n");
}

enum { FLAME_HEIGHT = 20 }; // pixels

// Anything narrower would be less than a pixel, and leaving it out bounds the size of the page.
static bool is_wide_enough(const struct node_samples *node_samples, node_id id) {
    return node_samples_fraction(node_samples, node_samples->of[id].weight.sum) >= 0.001;
}

// Namespaces go first when a box is too narrow on a page of full width.
static void write_label(const char *name, double fraction, struct buffer *out) {
    enum { PAGE_COLUMNS = 140, FEWEST_COLUMNS = 3 };
    size_t room = (size_t)(fraction * PAGE_COLUMNS);
    const char *end = name + strcspn(name, "<({");
    for (const char *next; strlen(name) > room && (next = strstr(name, "::")) && next < end;)
        name = next + 2;
    html_text(out, room >= FEWEST_COLUMNS ? name : NULL);
}

static void write_flame(const struct print_view *printed, node_id id, uint64_t start,
                        struct buffer *out) {
    const struct node_samples *node_samples = &printed->node_samples;
    const struct node *node = tree_node(&printed->view.tree, id);
    enum frame_kind kind = frame_kind(&node->frame);
    enum area area = kind == KIND_USER || kind == KIND_HEADER ? AREA_USER : AREA_OTHER;
    uint64_t samples = node_samples->of[id].weight.sum;
    struct short_string name = frame_name(&node->frame),
                        imbalance = node_samples_imbalance(node_samples, id);
    buffer_format(out,
                  "<div class=\"%s\" style=\"left:%.3f%%;width:%.3f%%;bottom:%upx;--light:%u%%\""
                  " title=\"",
                  area_name(kind == KIND_MPI ? AREA_MPI : area),
                  100 * node_samples_fraction(node_samples, start),
                  100 * node_samples_fraction(node_samples, samples),
                  FLAME_HEIGHT * (node->depth - 1),
                  62 + (unsigned)(text_hash(name.text, strlen(name.text)) % 16));
    html_text(out, name.text);
    html_text(out, short_format("\n%s, %s%" PRIu64 " samples in total%s%s",
                                node_samples_percent(node_samples, samples).text,
                                node_samples->is_estimated ? "~" : "", samples,
                                *imbalance.text ? ", imbalance " : "", imbalance.text)
                       .text);
    buffer_add(out, "\">");
    write_label(name.text, node_samples_fraction(node_samples, samples), out);
    buffer_add(out, "</div>\n");
}

static void write_flames(const struct report *report, struct view_options options,
                         struct buffer *out) {
    AUTO(print_view_release) struct print_view printed;
    options.by_function = true;
    print_view_init(&printed, report, options);
    AUTO_FREE uint64_t *next =
        NEW(uint64_t, printed.layout.count); // where a node's next child goes
    uint32_t depth = 0;
    for (node_id id = 1; id < printed.layout.count; id++)
        if (is_wide_enough(&printed.node_samples, id))
            depth = MAX(depth, tree_node(&printed.view.tree, id)->depth);
    open_section(out, "flames", "Flame graph");
    buffer_format(out, "<div class=\"flames\" style=\"height:%upx\">\n", FLAME_HEIGHT * depth);
    for (size_t position = 1; position < printed.layout.count; position++) {
        node_id id = printed.layout.order[position];
        node_id parent = tree_node(&printed.view.tree, id)->parent;
        next[id] = next[parent];
        next[parent] += printed.node_samples.of[id].weight.sum;
        if (is_wide_enough(&printed.node_samples, id))
            write_flame(&printed, id, next[id], out);
    }
    buffer_add(out, "</div>\n");
    write_key(
        out, printed.node_samples.is_estimated
                 ? "Widths are estimated totals of these ranks: the report sums them with others."
                 : "Width is the share of the ranks' total time. A function stands on its caller.");
}

// The plot's frame, in the units of its viewBox.
enum { BIN_LIMIT = 256, LEFT = 70, WIDTH = 1024, TOP = 10, HEIGHT = 200, TICKS = 4 };

// Neighbouring ranks that share a column. A mean would hide one late rank, so that is kept too.
struct bin {
    uint32_t count, first, last, busiest;
    double samples[AREA_COUNT], most_work; // the work of a rank is its samples outside MPI
};

struct plot {
    struct bin bins[BIN_LIMIT];
    uint32_t first, last, per_bin, bin_count;
    double tallest; // samples
    const struct profile *profile;
};

static void bin_add(struct bin *bin, const struct process *process) {
    double work = (double)process->samples[AREA_USER] + (double)process->samples[AREA_OTHER];
    if (!bin->count++)
        bin->first = bin->busiest = process->rank;
    bin->last = process->rank;
    for (enum area area = 0; area < AREA_COUNT; area++)
        bin->samples[area] += (double)process->samples[area];
    if (work > bin->most_work) {
        bin->most_work = work;
        bin->busiest = process->rank;
    }
}

static void plot_fill(struct plot *plot, const struct report *report, const rankset *ranks) {
    plot->first = rankset_first(ranks);
    plot->last = rankset_last(ranks);
    plot->per_bin = (plot->last - plot->first) / BIN_LIMIT + 1;
    plot->bin_count = (plot->last - plot->first) / plot->per_bin + 1;
    plot->profile = &report->profile;
    plot->tallest = 1;
    ARRAY_EACH (process, report->processes)
        if (rankset_has(ranks, process->rank))
            bin_add(&plot->bins[(process->rank - plot->first) / plot->per_bin], process);
    for (struct bin *bin = plot->bins; bin < plot->bins + plot->bin_count; bin++) {
        double all = 0;
        for (enum area area = 0; bin->count && area < AREA_COUNT; area++)
            all += bin->samples[area] /= bin->count;
        plot->tallest = MAX(plot->tallest, MAX(all, bin->most_work));
    }
}

static double plot_y(const struct plot *plot, double samples) {
    return TOP + HEIGHT * (1 - samples / plot->tallest);
}

static void write_bin_title(const struct plot *plot, const struct bin *bin, struct buffer *out) {
    if (bin->count > 1)
        buffer_format(out, "<title>Mean of ranks %u-%u", bin->first, bin->last);
    else
        buffer_format(out, "<title>Rank %u", bin->first);
    for (enum area area = 0; area < AREA_COUNT; area++)
        buffer_format(out, "%s %s %s", area ? "," : ":", area_titles[area],
                      profile_time_phrase(plot->profile, bin->samples[area]).text);
    if (bin->count > 1)
        buffer_format(out, "\nMost outside MPI: rank %u, %s", bin->busiest,
                      profile_time_phrase(plot->profile, bin->most_work).text);
    buffer_add(out, "</title>");
}

static void write_bin(const struct plot *plot, uint32_t index, struct buffer *out) {
    static const enum area upwards[] = {AREA_USER, AREA_OTHER, AREA_MPI};
    const struct bin *bin = &plot->bins[index];
    double step = (double)WIDTH / plot->bin_count, width = step > 10 ? 0.85 * step : step;
    double x = LEFT + step * index + (step - width) / 2, top = 0;
    buffer_add(out, "<g>");
    write_bin_title(plot, bin, out);
    for (size_t i = 0; i < COUNT_OF(upwards); i++) {
        double samples = bin->samples[upwards[i]];
        top += samples;
        buffer_format(
            out, "<rect class=\"%s\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\"/>",
            area_name(upwards[i]), x, plot_y(plot, top), width, HEIGHT * samples / plot->tallest);
    }
    if (plot->per_bin > 1)
        buffer_format(out,
                      "<rect class=\"peak\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"4\"/>", x,
                      plot_y(plot, bin->most_work) - 2, width);
    buffer_add(out, "</g>\n");
}

static void write_axes(const struct plot *plot, struct buffer *out) {
    for (int i = 0; i <= TICKS; i++) {
        double samples = plot->tallest * i / TICKS, y = plot_y(plot, samples);
        buffer_format(out,
                      "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                      "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%s</text>\n",
                      LEFT - 4, LEFT + WIDTH, y, y, LEFT - 8, y + 4,
                      profile_time_phrase(plot->profile, samples).text);
    }
    for (uint32_t index = 0; index < plot->bin_count; index += (plot->bin_count + 7) / 8)
        buffer_format(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s%u</text>\n",
                      LEFT + WIDTH * (index + 0.5) / plot->bin_count, TOP + HEIGHT + 18,
                      index ? "" : "rank ", plot->first + index * plot->per_bin);
}

static void write_plot(const struct report *report, const rankset *only, struct buffer *out) {
    const rankset *profiled = report->flags[RANK_PROFILED];
    AUTO_RANKSET rankset *ranks =
        only ? rankset_intersection(profiled, only) : rankset_share(profiled);
    if (!ranks || !report->processes.count)
        return;
    AUTO_FREE struct plot *plot = NEW(struct plot, 1);
    plot_fill(plot, report, ranks);
    open_section(out, "ranks", "Time per rank");
    buffer_format(out, "<svg class=\"plot\" viewBox=\"0 0 %d %d\">\n", LEFT + WIDTH + 10,
                  TOP + HEIGHT + 24);
    write_axes(plot, out);
    for (uint32_t index = 0; index < plot->bin_count; index++)
        if (plot->bins[index].count)
            write_bin(plot, index, out);
    buffer_add(out, "</svg>\n");
    struct short_string remark =
        short_format("A column is the mean of up to %u ranks. Red marks the "
                     "most time that one of them spent outside MPI.",
                     plot->per_bin);
    write_key(out, plot->per_bin > 1 ? remark.text : NULL);
}

void html_write_profile(const struct report *report, struct view_options options,
                        struct buffer *out) {
    AUTO(buffer_release) struct buffer tables = {0};
    buffer_add(out, styles);
    write_flames(report, options, out);
    write_plot(report, options.only, out);
    loop_summary_write_html(report, out);
    counter_summary_write_html(report, out);
    profile_summary_write(report, &tables);
    open_section(out, "tables", options.only ? "Summary of all ranks" : "Summary");
    html_element(out, "pre", NULL, tables.data);
    buffer_add(out, "</details>\n");
}
