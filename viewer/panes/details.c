// What is known of the selected node, its selected rank, and its other ranks.
#include <inttypes.h>
#include <string.h>

#include "common/files.h"
#include "tree-merge/render/text_tree.h"
#include "viewer/panes/details.h"
#include "viewer/ui/viewer.h"

enum { LABEL_WIDTH = 8, NAMED_HOSTS = 6, LISTED_RANKS = 100 };

static struct phrase title(const struct viewer *viewer) {
    return phrase_format("Details");
}

void details_put_field(struct pen *pen, const char *label, enum style style, const char *value) {
    if (!value || !*value)
        return;
    pen_format(pen, STYLE_FAINT, " %-*s", LABEL_WIDTH, label);
    pen_wrap(pen, style, value);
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

static void put_hosts(const struct report *report, const rankset *ranks, struct pen *pen) {
    AUTO(buffer_release) struct buffer names = {0};
    size_t found = 0;
    for (size_t i = 0; i < report->hosts.count && found <= NAMED_HOSTS; i++)
        if (share_a_rank(report->hosts.items[i].ranks, ranks)) {
            buffer_add(&names, found ? ", " : "");
            buffer_add(&names, found++ < NAMED_HOSTS ? report->hosts.items[i].name : "...");
        }
    details_put_field(pen, found == 1 ? "Host" : "Hosts", STYLE_PLAIN, names.data);
}

static void put_failure(const struct failure *failure, struct pen *pen) {
    AUTO_FREE char *text =
        text_format("%s%s%s", failure->deed ? failure->deed : outline_failure_mark(failure),
                    failure->cause ? ": " : "", failure->cause ? failure->cause : "");
    details_put_field(pen, failure->signal ? "Signal" : "Failure", STYLE_SUSPECTS, text);
}

// The other traits are evidence for the verdict, or say what the report holds.
static bool is_state(enum trait trait) {
    return trait <= TRAIT_DENIED || trait == TRAIT_CORED || trait == TRAIT_GROWING;
}

static struct phrase state_of(const struct report *report, uint32_t rank) {
    const struct process *process = report_process(report, rank);
    ARRAY_EACH (failure, report->failures)
        if (rankset_has(failure->ranks, rank))
            return phrase_format("failed");
    struct phrase state = {""};
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (is_state(trait) && rankset_has(report->traits[trait], rank))
            state = phrase_format("%s%s%s", state.text, *state.text ? ", " : "", trait_name(trait));
    if (*state.text || !process || !process->state)
        return state;
    return process->state == 'R'   ? phrase_format("running")
           : process->state == 'S' ? phrase_format("sleeping")
                                   : phrase_format("%c", process->state);
}

static void put_rank(const struct report *report, uint32_t rank, struct pen *pen) {
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    struct phrase who = phrase_format("%u%s%s", rank, host ? " on " : "", host ? host->name : "");
    struct phrase state = state_of(report, rank);
    if (process)
        who = phrase_format("%s, pid %d", who.text, process->pid);
    // Once a rank has failed, what it does is ATP's doing.
    bool is_own = process && strcmp(state.text, "failed") != 0;
    if (is_own && process->waits_in && *state.text)
        state = phrase_format("%s in %s", state.text, process->waits_in);
    if (is_own && process->cpu_percent >= 0)
        state = phrase_format("%s%s%d%% CPU", state.text, *state.text ? ", " : "",
                              process->cpu_percent);
    details_put_field(pen, "Rank", STYLE_STRONG, who.text);
    if (strcmp(state.text, "failed") != 0)
        details_put_waits(report, rank, pen);
    details_put_areas(report, rank, pen);
    details_put_field(pen, "State", STYLE_PLAIN, state.text);
    if (process && process->rss)
        details_put_field(pen, "Memory", STYLE_PLAIN,
                          phrase_format("%s, peak %s", phrase_bytes(process->rss << 10).text,
                                        phrase_bytes(MAX(process->hwm, process->rss) << 10).text)
                              .text);
}

static void put_frame(const struct report *report, const struct frame *frame, struct pen *pen) {
    if (frame->module && frame->offset)
        details_put_field(
            pen, "Module", STYLE_PLAIN,
            phrase_format("%s+0x%" PRIx64, text_basename(frame->module), frame->offset).text);
    else if (frame->module)
        details_put_field(pen, "Module", STYLE_PLAIN, text_basename(frame->module));
    if (frame->function && strcmp(frame->function, frame_name(frame).text) != 0)
        details_put_field(pen, "Name", STYLE_PLAIN, frame->function);
}

static void put_path(struct pen *pen, const char *label, const char *path) {
    AUTO_FREE char *here = path_absolute(".");
    size_t length = strlen(here);
    bool is_below = path && text_starts(path, here) && path[length] == '/';
    details_put_field(pen, label, STYLE_PLAIN, is_below ? path + length + 1 : path);
}

static void put_paths(const struct report *report, const struct frame *frame, struct pen *pen) {
    put_path(pen, "Source", frame->file);
    put_path(pen, "Binary", frame->module && strchr(frame->module, '/') ? frame->module : NULL);
    details_put_field(pen, "Build", STYLE_PLAIN,
                      frame->module ? report_build_id(report, frame->module) : NULL);
}

enum { COLUMNS = 5 };
typedef struct phrase table_row[COLUMNS];

static void fill_row(const struct report *report, uint32_t rank, table_row row) {
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    row[0] = phrase_format("%u", rank);
    row[1] = phrase_format("%s", host ? host->name : "");
    row[2] = process ? phrase_format("%d", process->pid) : (struct phrase){""};
    row[3] = process && process->rss ? phrase_bytes(process->rss << 10) : (struct phrase){""};
    row[4] = state_of(report, rank);
}

static void put_row(const table_row row, const int *widths, enum style style, struct pen *pen) {
    for (int i = 0; i < COLUMNS; i++) {
        int end = pen->column + 1 + widths[i];
        pen_format(pen, style, " %s", row[i].text);
        pen->column = MAX(pen->column, end) + (pen->box.width > 50);
    }
    pen_next_row(pen);
}

// From the selected rank on. Only rows that can be seen are looked up.
static void put_table(const struct report *report, const rankset *ranks, uint32_t rank,
                      struct pen *pen) {
    static const table_row full = {{"Rank"}, {"Host"}, {"Pid"}, {"Memory"}, {"State"}};
    static const table_row brief = {{"Rank"}, {"Host"}, {""}, {""}, {"State"}};
    const struct phrase *heading = report->processes.count ? full : brief;
    size_t count = MIN(rankset_count(ranks), LISTED_RANKS);
    AUTO_FREE table_row *rows = NEW(table_row, count);
    int widths[COLUMNS] = {0};
    pen_next_row(pen);
    for (size_t i = 0; i < count; i++) {
        if (pen_is_visible(&(struct pen){pen->box, pen->first_row, .row = pen->row + 1 + i}))
            fill_row(report, rank, rows[i]);
        for (int j = 0; j < COLUMNS; j++)
            widths[j] =
                MAX(widths[j], MAX(pen_measure(rows[i][j].text), (int)strlen(heading[j].text)));
        rank = rank == rankset_last(ranks) ? rankset_first(ranks) : rankset_next(ranks, rank + 1);
    }
    put_row(heading, widths, STYLE_FAINT, pen);
    for (size_t i = 0; i < count; i++)
        put_row(rows[i], widths, STYLE_PLAIN, pen);
    if (count < rankset_count(ranks))
        pen_wrap(pen, STYLE_FAINT,
                 phrase_format(" and %zu more", rankset_count(ranks) - count).text);
}

static void draw_text(const struct viewer *viewer, struct pen *pen) {
    const struct browser *browser = &viewer->browser;
    const struct report *report = browser->report;
    const rankset *ranks = scene_place(browser->scene, browser->selected)->ranks;
    const struct frame *frame = &tree_node(&report->tree, browser->anchor)->frame;
    if (browser->selected == ROOT)
        return;
    const struct failure *failure = browser_failure(browser);
    if (failure)
        put_failure(failure, pen);
    details_put_share(browser, pen);
    if (rankset_count(ranks) > 1) {
        details_put_field(pen, "Ranks", pane_ranks_style(browser->scene, browser->selected),
                          phrase_format("%s (%u of %u)", rankset_phrase(ranks, 60).text,
                                        rankset_count(ranks), report->size)
                              .text);
        put_hosts(report, ranks, pen);
    }
    put_rank(report, browser->rank, pen);
    put_frame(report, frame, pen);
    details_put_recent(report, browser->rank, pen);
    if (rankset_count(ranks) > 1 && report->hosts.count)
        put_table(report, ranks, browser->rank, pen);
    pen_next_row(pen);
    put_paths(report, frame, pen);
}

const struct pane details_pane = {.title = title, .draw_text = draw_text};
