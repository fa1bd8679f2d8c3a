#include "tree-merge/render/tuning/counter_summary.h"

#include "tree-merge/analysis/wording.h"
#include "tree-merge/render/html_escape.h"
#include "tree-merge/render/tuning/counter_figures.h"
#include "tree-merge/render/tuning/screen_lines.h"

enum { SCREEN_LINES = 3, LISTED_RANKS = 32, LISTED_FUNCTIONS = 40 };
#define LEAST_SHARE 0.005

// Its last column names the row, and the others hold figures.
struct table {
    const struct counters *counters;
    counter_columns columns;
    ARRAY(struct short_string) cells;
};

static void table_release(struct table *table) {
    free(table->columns.items);
    free(table->cells.items);
}

static struct table table_start(const struct counters *counters, const char *title) {
    struct table table = {counters, counter_columns_find(counters)};
    ARRAY_EACH (column, table.columns)
        *ARRAY_ADD(table.cells) = short_format("%s", column->title);
    *ARRAY_ADD(table.cells) = short_format("%s", title);
    return table;
}

static void table_add(struct table *table, struct counter_scope scope, const char *name) {
    ARRAY_EACH (column, table->columns) {
        struct short_string figure = counter_figure(table->counters, column, scope);
        const struct weight *weight = &column->event->weight;
        uint32_t rank = scope.kind == SCOPE_LEAST ? weight->min_rank : weight->max_rank;
        if (*figure.text && (scope.kind == SCOPE_LEAST || scope.kind == SCOPE_MOST))
            figure = short_format("%s (%u)", figure.text, rank);
        *ARRAY_ADD(table->cells) = *figure.text ? figure : short_format("-");
    }
    *ARRAY_ADD(table->cells) = short_format("%s", name);
}

static struct table table_of_ranks(const struct report *report, size_t limit) {
    const struct counters *counters = &report->counters;
    struct table table = table_start(counters, "Counters of each rank, with all its threads");
    if (report->size > 1) {
        table_add(&table, (struct counter_scope){SCOPE_MEAN}, "Mean");
        table_add(&table, (struct counter_scope){SCOPE_LEAST}, "Least (on that rank)");
        table_add(&table, (struct counter_scope){SCOPE_MOST}, "Most (on that rank)");
    }
    size_t listed = 0;
    ARRAY_EACH (count, counters->ranks)
        if ((count == counters->ranks.items || count[-1].rank != count->rank) && listed++ < limit)
            table_add(&table, (struct counter_scope){SCOPE_RANK, count->rank},
                      short_format("Rank %u", count->rank).text);
    return table;
}

static struct table table_of_functions(const struct counters *counters) {
    struct table table =
        table_start(counters, "Function, without callees (sampled; mean per rank)");
    function_ranking ranking = counter_functions_rank(counters, LEAST_SHARE);
    for (size_t i = 0; i < MIN(ranking.count, LISTED_FUNCTIONS); i++) {
        const char *function = ranking.items[i].count->function;
        table_add(&table, (struct counter_scope){SCOPE_FUNCTION, .function = function}, function);
    }
    table_add(&table, (struct counter_scope){SCOPE_FUNCTION}, "(not sampled)");
    free(ranking.items);
    return table;
}

static void table_write(const struct table *table, struct buffer *out) {
    size_t count = table->columns.count + 1;
    AUTO_FREE int *widths = NEW(int, count);
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % count] = MAX(widths[i % count], (int)strlen(table->cells.items[i].text));
    buffer_add(out, "\n");
    for (size_t i = 0; i < table->cells.count; i++)
        if ((i + 1) % count)
            buffer_format(out, "%*s  ", widths[i % count], table->cells.items[i].text);
        else
            buffer_format(out, "%s\n", table->cells.items[i].text);
}

static void table_write_html(const struct table *table, struct buffer *out) {
    size_t count = table->columns.count + 1;
    buffer_add(out, "<table>\n");
    for (size_t first = 0; first < table->cells.count; first += count) {
        buffer_add(out, "<tr>");
        for (size_t i = 0; i < count; i++)
            html_element(out, first ? "td" : "th", i ? "figure" : NULL,
                         table->cells.items[first + (i + count - 1) % count].text);
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</table>\n");
}

static bool is_same_problem(const struct counter_problem *a, const struct counter_problem *b) {
    return a->reason == b->reason && a->has_total == b->has_total &&
           rankset_covers(a->ranks, b->ranks) && rankset_covers(b->ranks, a->ranks);
}

// The reason comes first, since a screen may cut the list of events.
static void write_problems(const struct report *report, struct buffer *out) {
    const struct counter_problem *first = report->counters.problems.items;
    size_t count = report->counters.problems.count;
    for (size_t i = 0; i < count; i++) {
        const struct counter_problem *problem = &first[i];
        bool is_everywhere = rankset_covers(problem->ranks, report->flags[RANK_PROFILED]);
        if (i && is_same_problem(problem - 1, problem))
            buffer_add(out, ", ");
        else
            buffer_format(out, "Not counted%s%s%s (%s): ", problem->has_total ? " by function" : "",
                          is_everywhere ? "" : " on ",
                          is_everywhere ? "" : ranks_phrase(problem->ranks).text, problem->reason);
        buffer_add(out, problem->event);
        if (i + 1 == count || !is_same_problem(problem, problem + 1))
            buffer_add(out, ".\n");
    }
}

// A clock counts the time in the kernel in any case, though only samples can show where.
static void write_caveats(const struct counters *counters, struct buffer *out) {
    size_t listed = 0;
    ARRAY_EACH (event, counters->events)
        if (event->lacks_kernel && !(event->generic && text_ends(event->generic, "-clock")))
            buffer_format(out, "%s%s",
                          listed++ ? ", " : "Counted in user mode only: ", event->name);
    buffer_add(out, listed ? ".\n" : "");
    ARRAY_EACH (event, counters->events)
        if (event->paused_percent)
            buffer_format(out,
                          "%s shared a hardware counter, and is scaled from as little as %u%% "
                          "of the time.\n",
                          event->name, 100 - event->paused_percent);
}

static bool has_figures(const struct counters *counters) {
    ARRAY_EACH (event, counters->events)
        if (event->weight.ranks)
            return true;
    return false;
}

static void write_leaders(const struct counters *counters, struct buffer *out) {
    size_t listed = 0;
    ARRAY_EACH (event, counters->events) {
        const struct function_count *most = NULL;
        ARRAY_EACH (count, counters->functions)
            if (count->event == event->name && (!most || count->weight.sum > most->weight.sum))
                most = count;
        if (most && event->weight.sum)
            buffer_format(out, "%s%s in %s (%.0f%%)", listed++ ? ", " : "Most ", event->name,
                          most->function,
                          MIN(100 * (double)most->weight.sum / (double)event->weight.sum, 100));
    }
    buffer_add(out, listed ? ".\n" : "");
}

// What could not be counted matters more than where the rest happened.
static void write_screen(const struct report *report, struct buffer *out) {
    const struct counters *counters = &report->counters;
    AUTO(buffer_release) struct buffer figures = {0}, problems = {0}, leaders = {0};
    if (has_figures(counters)) {
        buffer_add(&figures, report->size > 1 ? "Counters, mean per rank: " : "Counters: ");
        counter_figures_write(counters, (struct counter_scope){SCOPE_MEAN}, &figures);
        buffer_add(&figures, ".\n");
    }
    write_problems(report, &problems);
    write_leaders(counters, &leaders);
    size_t needed = MIN(screen_lines_count(&problems), SCREEN_LINES - 1);
    size_t room = SCREEN_LINES - screen_lines_add(out, &figures, SCREEN_LINES - needed);
    screen_lines_add(out, &leaders, room - MIN(room, screen_lines_count(&problems)));
    screen_lines_add(out, &problems, room);
}

void counter_summary_write(const struct report *report, bool whole, struct buffer *out) {
    if (!whole) {
        write_screen(report, out);
        return;
    }
    if (has_figures(&report->counters)) {
        AUTO(table_release) struct table ranks = table_of_ranks(report, LISTED_RANKS);
        AUTO(table_release) struct table functions = table_of_functions(&report->counters);
        table_write(&ranks, out);
        table_write(&functions, out);
    }
    write_caveats(&report->counters, out);
    write_problems(report, out);
}

void counter_summary_write_html(const struct report *report, struct buffer *out) {
    AUTO(buffer_release) struct buffer remarks = {0};
    write_caveats(&report->counters, &remarks);
    write_problems(report, &remarks);
    if (!has_figures(&report->counters) && !remarks.size)
        return;
    buffer_add(out, "<style>#counters table { margin: .6rem 0 } #counters .figure"
                    " { text-align: right }</style>\n"
                    "<details id=\"counters\" open><summary><h2>Counters</h2></summary>\n");
    if (remarks.size)
        html_element(out, "pre", NULL, remarks.data);
    if (has_figures(&report->counters)) {
        AUTO(table_release) struct table functions = table_of_functions(&report->counters);
        AUTO(table_release) struct table ranks = table_of_ranks(report, LISTED_RANKS);
        table_write_html(&functions, out);
        table_write_html(&ranks, out);
    }
    buffer_add(out, "</details>\n");
}
