#include "tree-merge/render/tuning/loop_summary.h"

#include "tree-merge/model/intern.h"
#include "tree-merge/render/html_escape.h"
#include "tree-merge/render/tuning/screen_lines.h"

enum { SCREEN_LINES = 3 };

const char *loop_note(const struct hot_loop *loop) {
    const char *verdict = loop_verdict_name(loop->verdict);
    if (!loop->remark)
        return intern(verdict);
    if (loop->verdict == LOOP_PARTLY)
        return intern_format("vectorized in some copies, and not in others: %s", loop->remark);
    return intern_format(loop->verdict == LOOP_SCALAR ? "%s: %s" : "%s (%s)", verdict,
                         loop->remark);
}

static double percent_of(const struct report *report, const struct hot_loop *loop) {
    return 100 * (double)loop->samples / (double)MAX(tree_node(&report->tree, ROOT)->weight.sum, 1);
}

static struct short_string place_of(const struct hot_loop *loop) {
    return short_format("%s:%u", text_basename(loop->file), loop->line);
}

static struct short_string function_of(const struct hot_loop *loop) {
    return short_format("%s%s%s", loop->function, loop->inlined_into ? ", inlined into " : "",
                        loop->inlined_into ?: "");
}

// " in solve" for a loop that is hot in several functions.
static struct short_string copy_of(const struct hot_loops *loops, const struct hot_loop *loop) {
    ARRAY_EACH (other, loops->list)
        if (other != loop && other->file == loop->file && other->line == loop->line)
            return short_format(" in %s", loop->inlined_into ?: loop->function);
    return (struct short_string){""};
}

static void write_screen(const struct report *report, struct buffer *out) {
    const struct hot_loops *loops = &report->loops;
    AUTO(buffer_release) struct buffer line = {0};
    size_t shown = MIN(loops->list.count, (size_t)SCREEN_LINES - (loops->advice != NULL));
    size_t room = SCREEN_LINES;
    for (size_t i = 0; i < shown; i++) {
        const struct hot_loop *loop = &loops->list.items[i];
        buffer_format(&line, "%5.1f%%  loop at %s%s, %s\n", percent_of(report, loop),
                      place_of(loop).text, copy_of(loops, loop).text, loop_note(loop));
        room -= screen_lines_add(out, &line, room - (shown - i - 1) - (loops->advice != NULL));
        buffer_release(&line);
    }
    if (loops->advice)
        buffer_format(&line, "%s\n", loops->advice);
    screen_lines_add(out, &line, room);
}

void loop_summary_write(const struct report *report, bool whole, struct buffer *out) {
    if (!whole) {
        write_screen(report, out);
        return;
    }
    if (report->loops.list.count)
        buffer_add(out, "\n Share  Hot loop, and what the compiler said of it\n");
    ARRAY_EACH (loop, report->loops.list) {
        buffer_format(out, "%5.1f%%  %s in %s\n", percent_of(report, loop), place_of(loop).text,
                      function_of(loop).text);
        if (loop->source)
            buffer_format(out, "          %s\n", loop->source);
        buffer_format(out, "          %s: %s\n", loop->compiler ?: "?", loop_note(loop));
    }
    if (report->loops.advice)
        buffer_format(out, "%s\n", report->loops.advice);
}

static void write_row(const struct report *report, const struct hot_loop *loop,
                      struct buffer *out) {
    double percent = percent_of(report, loop);
    buffer_format(out,
                  "<tr><td><span class=\"share\" style=\"--share:%.1f%%\">%.1f%%</span></td><td>",
                  percent, percent);
    html_text(out, function_of(loop).text);
    buffer_add(out, " ");
    html_element(out, "span", "place", place_of(loop).text);
    html_element(out, "div", "aside", loop->source);
    buffer_add(out, "</td>");
    html_element(out, "td", loop->verdict == LOOP_VECTORIZED ? "vector" : "scalar",
                 intern_format("%s: %s", loop->compiler ?: "?", loop_note(loop)));
    buffer_add(out, "</tr>\n");
}

void loop_summary_write_html(const struct report *report, struct buffer *out) {
    const struct hot_loops *loops = &report->loops;
    if (!loops->list.count && !loops->advice)
        return;
    buffer_add(out, "<style>#loops td { vertical-align: top } .vector { color: #292 }"
                    " .scalar { color: #d60 }</style>\n"
                    "<details id=\"loops\" open><summary><h2>Hot loops</h2></summary>\n");
    if (loops->list.count)
        buffer_add(out,
                   "<table>\n<tr><th>Share</th><th>Loop</th><th>The compiler's note</th></tr>\n");
    ARRAY_EACH (loop, loops->list)
        write_row(report, loop, out);
    buffer_add(out, loops->list.count ? "</table>\n" : "");
    if (loops->advice)
        html_element(out, "p", "aside", loops->advice);
    buffer_add(out, "</details>\n");
}
