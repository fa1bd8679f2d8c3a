#include "tree-merge/render/html.h"

#include "tree-merge/analysis/verdict.h"
#include "tree-merge/render/html_escape.h"
#include "tree-merge/render/html_profile.h"
#include "tree-merge/render/print_view.h"
#include "tree-merge/render/run_summary.h"
#include "tree-merge/render/summary.h"
#include "tree-merge/render/text_tree.h"

// This stops within the policy.
static const char opening[] = "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                              "<meta http-equiv=\"Content-Security-Policy\""
                              " content=\"default-src 'none'; style-src 'unsafe-inline'";

static const char head[] =
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }\n"
    "body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }\n"
    "h1 { font-size: 1.3rem }\n"
    "h2 { font-size: 1.05rem; display: inline }\n"
    "body > details { margin: 1.2rem 0 }\n"
    "summary { cursor: pointer }\n"
    "pre, .tree, table { font: 13px/1.8 ui-monospace, monospace }\n"
    "pre { white-space: pre-wrap; padding: .6rem 1rem; border-left: 4px solid #d33;"
    " background: #8881 }\n"
    ".tree { overflow-x: auto; white-space: nowrap; margin-top: .4rem }\n"
    ".tree details > :not(summary) { margin-left: .3em; padding-left: 1.6em;"
    " border-left: 1px solid #8886 }\n"
    ".tree summary:only-child { list-style: disc inside; cursor: default }\n"
    ".frame:hover { background: #8882 }\n"
    ".ranks { padding: .1em .5em; border-radius: .7em; background: hsl(var(--hue) 70% 55% / .3) }\n"
    ".place, .aside, th { color: #888 }\n"
    ".failure { padding: .1em .5em; border-radius: .2em; background: #d33; color: #fff }\n"
    "th, td { text-align: left; padding-right: 2em }\n"
    "</style>\n";

struct html_tree {
    struct print_view printed;
    const struct failure **failures; // by node of the view
    const rankset *suspects;
    struct buffer *out;
};

static void put_span(struct buffer *out, const char *class, const char *text) {
    if (!text || !*text)
        return;
    buffer_add(out, " ");
    html_element(out, "span", class, text);
}

// Red is for suspects.
static unsigned hue_of(const rankset *ranks, const rankset *suspects) {
    return rankset_covers(suspects, ranks) ? 0 : 50 + rankset_hash(ranks) % 250;
}

static void write_ranks(struct buffer *out, const rankset *ranks, const rankset *suspects) {
    buffer_format(out, "<span class=\"ranks\" style=\"--hue:%u\" title=\"%s\">[%s]",
                  hue_of(ranks, suspects), rankset_phrase(ranks, 240).text,
                  rankset_phrase(ranks, 32).text);
    if (rankset_count(ranks) > 1)
        buffer_format(out, " %u ranks", rankset_count(ranks));
    buffer_add(out, "</span>");
}

static void write_failure(const struct html_tree *page, node_id id) {
    const struct failure *failure = page->failures[id];
    if (!failure)
        return;
    struct short_string mark = short_format("%s", failure_mark(failure));
    if (rankset_count(failure->ranks) < rankset_count(page->printed.layout.of[id].ranks))
        mark = short_format("%s on [%s]", mark.text, rankset_phrase(failure->ranks, 32).text);
    put_span(page->out, "failure", mark.text);
}

static void write_percent(const struct node_samples *node_samples, node_id id, struct buffer *out) {
    uint64_t samples = node_samples->of[id].weight.sum;
    buffer_format(out, "<span class=\"share\" style=\"--share:%.1f%%\">%s</span> ",
                  100 * node_samples_fraction(node_samples, samples),
                  node_samples_percent(node_samples, samples).text);
}

static void write_frame(const struct html_tree *page, node_id id, bool starts_branch) {
    const char *tag = starts_branch ? "summary" : "div";
    const struct node *node = tree_node(&page->printed.view.tree, id);
    AUTO_FREE char *name = frame_full_name(&node->frame);
    AUTO_FREE char *tip = text_format("%s\n%s\n%s", name, node->frame.file ? node->frame.file : "",
                                      node->frame.module ? node->frame.module : "");
    buffer_format(page->out, "<%s class=\"frame\" title=\"", tag);
    html_text(page->out, tip);
    buffer_add(page->out, "\">");
    if (page->printed.node_samples.of)
        write_percent(&page->printed.node_samples, id, page->out);
    if (starts_branch)
        write_ranks(page->out, page->printed.layout.of[id].ranks, page->suspects);
    put_span(page->out, "name", frame_name(&node->frame).text);
    put_span(page->out, "place", frame_place(&node->frame).text);
    put_span(page->out, "aside", node->frame.inlined ? "(inlined)" : NULL);
    put_span(page->out, "aside", node_ends_only_others(node) ? "(thread)" : NULL);
    write_failure(page, id);
    buffer_format(page->out, "</%s>\n", tag);
}

// Frames that the same ranks pass through share one element, since browsers limit nesting.
static void write_branches(const struct html_tree *page) {
    AUTO_FREE uint32_t *closings = NEW(uint32_t, page->printed.layout.count); // after each position
    for (uint32_t position = 1; position < page->printed.layout.count; position++) {
        node_id id = page->printed.layout.order[position];
        bool starts = layout_starts_branch(&page->printed.layout, &page->printed.view.tree, id);
        buffer_add(page->out, starts ? "<details open>" : "");
        write_frame(page, id, starts);
        closings[position + page->printed.layout.of[id].size - 1] += starts;
        while (closings[position]--)
            buffer_add(page->out, "</details>\n");
    }
}

static void write_tree(const struct report *report, struct view_options options,
                       struct buffer *out) {
    struct html_tree page = {.suspects = report->suspects, .out = out};
    print_view_init(&page.printed, report, options);
    page.failures = NEW(const struct failure *, page.printed.layout.count);
    ARRAY_EACH (failure, report->failures)
        if (!options.only || rankset_meets(failure->ranks, options.only))
            page.failures[page.printed.view.shown_as[failure->node]] = failure;
    if (page.printed.node_samples.of)
        html_element(out, "p", "aside",
                     "Each figure is a share of the ranks' total time, callees included.");
    buffer_add(out, "<div class=\"tree\">\n");
    write_branches(&page);
    buffer_add(out, "</div></details>\n");
    free(page.failures);
    print_view_release(&page.printed);
}

static void write_hosts(const struct report *report, struct buffer *out) {
    if (!report->hosts.count)
        return;
    buffer_add(out, "<details id=\"hosts\"><summary><h2>Hosts</h2></summary>\n"
                    "<table>\n<tr><th>Host</th><th>Ranks</th></tr>\n");
    ARRAY_EACH (host, report->hosts) {
        buffer_add(out, "<tr>");
        html_element(out, "td", NULL, host->name);
        html_element(out, "td", NULL, rankset_phrase(host->ranks, 80).text);
        buffer_add(out, "</tr>\n");
    }
    buffer_add(out, "</table></details>\n");
}

void report_write_html(const struct report *report, struct view_options options,
                       struct buffer *out) {
    report_write_html_with(report, options, (struct html_insert){""}, out);
}

void report_write_html_with(const struct report *report, struct view_options options,
                            struct html_insert insert, struct buffer *out) {
    struct short_string heading = short_format("ATP: %s", summary_heading(report).text);
    AUTO(buffer_release) struct buffer verdict = {0};
    verdict_explain(report, &verdict);
    summary_write_caveats(report, &verdict);
    run_summary_write(report, &verdict);
    buffer_format(out, "%s%s\">\n%s", opening,
                  insert.has_script ? "; script-src 'unsafe-inline'" : "", head);
    html_element(out, "title", NULL, heading.text);
    html_element(out, "h1", NULL, heading.text);
    if (verdict.size)
        html_element(out, "pre", NULL, verdict.data);
    buffer_add(out, insert.markup);
    if (tree_has_samples(&report->tree))
        html_write_profile(report, options, out);
    buffer_add(out, "\n<details id=\"stacks\" open><summary><h2>Stacks</h2></summary>\n");
    write_tree(report, options, out);
    buffer_add(out,
               "<details id=\"whole\"><summary><h2>Every frame of every thread</h2></summary>\n");
    options.internals = true;
    options.threads = THREADS_ALL;
    write_tree(report, options, out);
    write_hosts(report, out);
    buffer_add(out, "</html>\n");
}
