// What is known of the selected node, its selected rank, and its other ranks.
#include <inttypes.h>
#include <string.h>

#include "common/files.h"
#include "tree-merge/render/text_tree.h"
#include "viewer/panes/details.h"
#include "viewer/panes/viewer_state.h"

enum { LABEL_WIDTH = 8, NAMED_HOSTS = 6, LISTED_RANKS = 100 };

static struct short_string title(const struct viewer *viewer) {
    return short_format("Details");
}

void details_put_label(struct draw_context *canvas, const char *label) {
    draw_format(canvas, STYLE_FAINT, " %-*s", LABEL_WIDTH, label);
}

void details_put_field(struct draw_context *canvas, const char *label, enum style style,
                       const char *value) {
    if (!value || !*value)
        return;
    details_put_label(canvas, label);
    draw_wrap(canvas, style, value);
}

// Unlike rankset_meets, this takes no longer than walking the smaller set.
static bool share_a_rank(const rankset *a, const rankset *b) {
    for (uint32_t rank = rankset_first(a); rank < RANK_LIMIT;) {
        uint32_t next = rankset_next(b, rank);
        if (next == rank)
            return true;
        rank = rankset_next(a, next);
    }
    return false;
}

static void put_hosts(const struct report *report, const rankset *ranks,
                      struct draw_context *canvas) {
    AUTO(buffer_release) struct buffer names = {0};
    size_t found = 0;
    for (size_t i = 0; i < report->hosts.count && found <= NAMED_HOSTS; i++)
        if (share_a_rank(report->hosts.items[i].ranks, ranks)) {
            buffer_add(&names, found ? ", " : "");
            buffer_add(&names, found++ < NAMED_HOSTS ? report->hosts.items[i].name : "...");
        }
    details_put_field(canvas, found == 1 ? "Host" : "Hosts", STYLE_PLAIN, names.data);
}

static void put_failure(const struct failure *failure, struct draw_context *canvas) {
    AUTO_FREE char *text =
        text_format("%s%s%s", exit_reason_phrase(failure->exit_reason) ?: failure_mark(failure),
                    failure->cause ? ": " : "", failure->cause ? failure->cause : "");
    details_put_field(canvas, failure->signal ? "Signal" : "Failure", STYLE_SUSPECTS, text);
}

// The other flags are evidence for the verdict, or say what the report holds.
static bool is_state(enum rank_flag flag) {
    return flag <= RANK_DENIED || flag == RANK_CORED || flag == RANK_GROWING;
}

static struct short_string state_of(const struct report *report, uint32_t rank) {
    const struct process *process = report_process(report, rank);
    if (report_failure_of(report, rank))
        return short_format("failed");
    struct short_string state = {""};
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        if (is_state(flag) && rankset_has(report->flags[flag], rank))
            state =
                short_format("%s%s%s", state.text, *state.text ? ", " : "", rank_flag_name(flag));
    if (*state.text || !process || !process->state)
        return state;
    return process->state == 'R'   ? short_format("running")
           : process->state == 'S' ? short_format("sleeping")
                                   : short_format("%c", process->state);
}

static void put_rank(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    struct short_string who =
        short_format("%u%s%s", rank, host ? " on " : "", host ? host->name : "");
    struct short_string state = state_of(report, rank);
    if (process)
        who = short_format("%s, pid %d", who.text, process->pid);
    // Once a rank has failed, what it does is ATP's doing.
    bool has_failed = report_failure_of(report, rank) != NULL, is_own = process && !has_failed;
    if (is_own && process->waits_in && *state.text)
        state = short_format("%s in %s", state.text, process->waits_in);
    if (is_own && process->cpu_percent >= 0)
        state =
            short_format("%s%s%d%% CPU", state.text, *state.text ? ", " : "", process->cpu_percent);
    details_put_field(canvas, "Rank", STYLE_STRONG, who.text);
    if (!has_failed)
        details_put_waits(report, rank, canvas);
    details_put_os_waits(report, rank, canvas);
    details_put_areas(report, rank, canvas);
    details_put_field(canvas, "State", STYLE_PLAIN, state.text);
    if (process && process->rss)
        details_put_field(canvas, "Memory", STYLE_PLAIN,
                          short_format("%s, peak %s", size_phrase(process->rss << 10).text,
                                       size_phrase(MAX(process->hwm, process->rss) << 10).text)
                              .text);
}

static void put_frame(const struct report *report, const struct frame *frame,
                      struct draw_context *canvas) {
    if (frame->module && frame->offset)
        details_put_field(
            canvas, "Module", STYLE_PLAIN,
            short_format("%s+0x%" PRIx64, text_basename(frame->module), frame->offset).text);
    else if (frame->module)
        details_put_field(canvas, "Module", STYLE_PLAIN, text_basename(frame->module));
    if (frame->function && strcmp(frame->function, frame_name(frame).text) != 0)
        details_put_field(canvas, "Name", STYLE_PLAIN, frame->function);
}

static void put_path(struct draw_context *canvas, const char *label, const char *path) {
    AUTO_FREE char *here = path_absolute(".");
    size_t length = strlen(here);
    bool is_below = path && text_starts(path, here) && path[length] == '/';
    details_put_field(canvas, label, STYLE_PLAIN, is_below ? path + length + 1 : path);
}

static void put_paths(const struct report *report, const struct frame *frame,
                      struct draw_context *canvas) {
    put_path(canvas, "Source", frame->file);
    put_path(canvas, "Binary", frame->module && strchr(frame->module, '/') ? frame->module : NULL);
    details_put_field(canvas, "Build", STYLE_PLAIN,
                      frame->module ? report_build_id(report, frame->module) : NULL);
}

enum { COLUMNS = 5 };
typedef struct short_string table_row[COLUMNS];

static void fill_row(const struct report *report, uint32_t rank, table_row row) {
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    row[0] = short_format("%u", rank);
    row[1] = short_format("%s", host ? host->name : "");
    row[2] = process ? short_format("%d", process->pid) : (struct short_string){""};
    row[3] = process && process->rss ? size_phrase(process->rss << 10) : (struct short_string){""};
    row[4] = state_of(report, rank);
}

static void put_row(const table_row row, const int *widths, enum style style,
                    struct draw_context *canvas) {
    for (int i = 0; i < COLUMNS; i++) {
        int end = canvas->column + 1 + widths[i];
        draw_format(canvas, style, " %s", row[i].text);
        canvas->column = MAX(canvas->column, end) + (canvas->box.width > 50);
    }
    draw_next_row(canvas);
}

// From the selected rank on. Only rows that can be seen are looked up.
static void put_table(const struct report *report, const rankset *ranks, uint32_t rank,
                      struct draw_context *canvas) {
    static const table_row full = {{"Rank"}, {"Host"}, {"Pid"}, {"Memory"}, {"State"}};
    static const table_row brief = {{"Rank"}, {"Host"}, {""}, {""}, {"State"}};
    const struct short_string *heading = report->processes.count ? full : brief;
    size_t count = MIN(rankset_count(ranks), LISTED_RANKS);
    AUTO_FREE table_row *rows = NEW(table_row, count);
    int widths[COLUMNS] = {0};
    draw_next_row(canvas);
    for (size_t i = 0; i < count; i++) {
        if (draw_is_visible(
                &(struct draw_context){canvas->box, canvas->first_row, .row = canvas->row + 1 + i}))
            fill_row(report, rank, rows[i]);
        for (int j = 0; j < COLUMNS; j++)
            widths[j] =
                MAX(widths[j], MAX(draw_measure(rows[i][j].text), (int)strlen(heading[j].text)));
        rank = rank == rankset_last(ranks) ? rankset_first(ranks) : rankset_next(ranks, rank + 1);
    }
    put_row(heading, widths, STYLE_FAINT, canvas);
    for (size_t i = 0; i < count; i++)
        put_row(rows[i], widths, STYLE_PLAIN, canvas);
    if (count < rankset_count(ranks))
        draw_wrap(canvas, STYLE_FAINT,
                  short_format(" and %zu more", rankset_count(ranks) - count).text);
}

static void draw_text(const struct viewer *viewer, struct draw_context *canvas) {
    const struct browser *browser = &viewer->browser;
    const struct report *report = browser->report;
    const rankset *ranks = display_place(browser->display, browser->selected)->ranks;
    const struct frame *frame = &tree_node(&report->tree, browser->anchor)->frame;
    if (browser->selected == ROOT)
        return;
    const struct failure *failure = browser_failure(browser);
    if (failure)
        put_failure(failure, canvas);
    details_put_share(browser, canvas);
    details_put_tuning(browser, canvas);
    if (rankset_count(ranks) > 1) {
        details_put_field(canvas, "Ranks", pane_ranks_style(browser->display, browser->selected),
                          short_format("%s (%u of %u)", rankset_phrase(ranks, 60).text,
                                       rankset_count(ranks), report->size)
                              .text);
        put_hosts(report, ranks, canvas);
    }
    put_rank(report, browser->rank, canvas);
    details_put_values(browser, canvas);
    put_frame(report, frame, canvas);
    if (failure && failure->message != failure->cause && failure->message_rank == browser->rank)
        details_put_field(canvas, "Printed", STYLE_PLAIN, failure->message);
    details_put_queues(report, browser->rank, canvas);
    details_put_recent(report, browser->rank, canvas);
    if (rankset_count(ranks) > 1 && report->hosts.count)
        put_table(report, ranks, browser->rank, canvas);
    draw_next_row(canvas);
    put_paths(report, frame, canvas);
    const struct process *process = report_process(report, browser->rank);
    put_path(canvas, "Core", process ? process->core : NULL);
}

const struct pane details_pane = {.title = title, .draw_text = draw_text};
