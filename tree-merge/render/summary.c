#include "tree-merge/render/summary.h"

#include <string.h>

#include "tree-merge/analysis/line_values.h"
#include "tree-merge/analysis/stacks/surrender.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/render/profile_summary.h"
#include "tree-merge/render/run_summary.h"
#include "tree-merge/render/text_tree.h"
#include "tree-merge/render/tuning/counter_summary.h"
#include "tree-merge/render/tuning/loop_summary.h"
#include "tree-merge/render/tuning/screen_lines.h"

struct short_string summary_heading(const struct report *report) {
    static const char *const outcomes[TRIGGER_COUNT] = {
        [TRIGGER_CRASH] = " crashed",
        [TRIGGER_KILLED] = " lost a rank",
        [TRIGGER_ABORT] = " was aborted",
        [TRIGGER_EXIT] = " ended early",
        [TRIGGER_TERMINATED] = " was terminated",
        [TRIGGER_TIMEOUT] = " hangs",
        [TRIGGER_PROFILE] = ": profile",
        [TRIGGER_REQUEST] = ": snapshot",
    };
    AUTO_RANKSET rankset *covered = report_covered(report);
    size_t count = report->hosts.count;
    struct short_string hosts = {""};
    if (count)
        hosts = short_format(" on %zu%s host%s", count,
                             rankset_count(covered) < report->size ? " or more" : "",
                             count == 1 && rankset_count(covered) == report->size ? "" : "s");
    return short_format("job %s (%s%s%u rank%s%s)%s", report->job_id ? report->job_id : "?",
                        report->command ? report->command : "", report->command ? ", " : "",
                        report->size, report->size == 1 ? "" : "s", hosts.text,
                        outcomes[report->trigger]);
}

// That of a suspect, or else of any rank.
static struct call_site heaviest_site(const struct tree *tree) {
    struct call_site site = {0};
    uint64_t most = 0;
    for (node_id id = 0; id < tree->nodes.count; id++) {
        const struct node *node = tree_node(tree, id);
        if (!node->ends[ROLE_LEAD] || node->weight.sum <= most)
            continue;
        struct call_site own = call_site_of(tree, id);
        if (own.user_frame && !own.in_mpi) {
            site = own;
            most = node->weight.sum;
        }
    }
    return site;
}

static struct call_site site_nearest_trouble(const struct report *report) {
    struct call_site site = {0};
    for (node_id id = 0; id < report->tree.nodes.count; id++) {
        const rankset *ranks = tree_node(&report->tree, id)->ends[ROLE_LEAD];
        bool suspect = rankset_meets(ranks, report->suspects);
        if (ranks && (suspect || !site.user_frame))
            site = call_site_of(&report->tree, id);
        if (suspect)
            break;
    }
    return site;
}

static bool lacks_line(const struct frame *frame) {
    return frame && !frame->line && frame->module;
}

// A note that opens with a binary's path says why nothing could be read from it.
static bool is_explained(const struct report *report, const struct frame *frame) {
    ARRAY_EACH (note, report->notes)
        if (lacks_line(frame) && text_starts(*note, frame->module))
            return true;
    return false;
}

// Nobody rebuilds a packaged binary, or a library that the site has installed.
static void advise_on_lines(const struct report *report, struct buffer *out) {
    struct call_site site =
        report_is_profile(report) ? heaviest_site(&report->tree) : site_nearest_trouble(report);
    const struct frame *inner = site.library_frame ? site.library_frame : site.user_frame;
    if (is_explained(report, site.user_frame) || is_explained(report, inner))
        return;
    if (lacks_line(site.user_frame) && !module_is_packaged(site.user_frame->module))
        buffer_format(out, "%s has no debug information: build it with -g to see source lines.\n",
                      text_basename(site.user_frame->module));
    else if (lacks_line(inner) && module_is_packaged(inner->module))
        buffer_format(out,
                      "For source lines in %s, install its debug package (-dbgsym or -debuginfo) "
                      "or set DEBUGINFOD_URLS, and open this report with atpview.\n",
                      text_basename(inner->module));
}

static const struct {
    enum rank_flag flag;
    const char *predicate;
} flag_caveats[] = {
    {RANK_FINISHED, "had finished."},
    {RANK_OVERWRITTEN, "had overwritten ATP's memory, which is a sign of a stray pointer. MPI "
                       "records from there are not used."},
    {RANK_UNSYMBOLIZED, "had to be read without symbols, since ATP's first attempt died."},
};

void summary_write_caveats(const struct report *report, struct buffer *out) {
    AUTO_RANKSET rankset *missing = report_missing(report);
    AUTO_RANKSET rankset *covered = report_covered(report);
    ARRAY_EACH (failure, report->failures)
        rankset_remove(&missing, failure->ranks);
    AUTO_RANKSET rankset *silent = covered ? rankset_difference(missing, covered) : NULL;
    rankset_remove(&missing, silent);
    if (silent)
        buffer_format(out, "No stack from %s: no host answered for %s.\n",
                      ranks_phrase(silent).text, agree(silent, "it", "them"));
    AUTO_RANKSET rankset *denied = rankset_intersection(missing, report->flags[RANK_DENIED]);
    rankset_remove(&missing, denied);
    if (denied)
        buffer_format(out,
                      "No stack from %s: ptrace is denied. %s ptrace (kernel.yama.ptrace_scope, or "
                      "the container's seccomp profile).\n",
                      ranks_phrase(denied).text,
                      report->idle == NOT_COUNTED ? "Start the job with atp-run, or allow"
                                                  : "Allow");
    if (missing)
        buffer_format(out, "No %s from %s.\n", report_is_of_cores(report) ? "core file" : "stack",
                      ranks_phrase(missing).text);
    for (size_t i = 0; i < COUNT_OF(flag_caveats); i++)
        if (report->flags[flag_caveats[i].flag])
            buffer_format(out, "%s %s\n", ranks_subject(report->flags[flag_caveats[i].flag]).text,
                          flag_caveats[i].predicate);
    ARRAY_EACH (note, report->notes)
        buffer_format(out, "%s\n", *note);
    if (!report->flags[RANK_UNSYMBOLIZED])
        advise_on_lines(report, out);
}

// Breaks lines at spaces, except those that quote source, and stops after `limit` of them.
// Returns how many there are.
static size_t add_wrapped(struct buffer *out, const char *text, size_t limit) {
    enum { WIDTH = 100 };
    size_t lines = 0;
    for (; *text && lines < limit; lines++) {
        size_t length = strcspn(text, "\n");
        const char *space = length > WIDTH && text[0] != ' ' ? memrchr(text, ' ', WIDTH + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        buffer_append(out, text, length);
        text += length + (text[length] != '\0');
        buffer_add(out, *text && lines + 1 == limit ? " [more in report.txt]\n" : "\n");
    }
    return lines;
}

// Whatever is cut, the line on how sure the verdict is stays.
static size_t add_verdict(struct buffer *out, char *text, const char *evidence, size_t limit) {
    AUTO(buffer_release) struct buffer ending = {0};
    char *rest = evidence ? strstr(text, evidence) : NULL;
    size_t lines = add_wrapped(&ending, rest ? rest : "", limit / 2);
    if (rest)
        *rest = '\0';
    lines += add_wrapped(out, text, limit - lines);
    buffer_append(out, ending.data, ending.size);
    return lines;
}

// Programs abort or exit over a mistyped input, and their own message must stay in view.
static bool is_brief(const struct report *report) {
    return report_blames_failures(report) &&
           (report->trigger == TRIGGER_ABORT || report->trigger == TRIGGER_EXIT);
}

// On a full screen the tables give way first, then the loops, and last the counters, which the user
// has asked for.
static void write_profile(const struct report *report, bool whole, size_t room,
                          struct buffer *out) {
    AUTO(buffer_release) struct buffer tables = {0}, loops = {0}, counters = {0};
    if (whole) {
        profile_summary_write(report, out);
        loop_summary_write(report, true, out);
        counter_summary_write(report, true, out);
        return;
    }
    loop_summary_write(report, false, &loops);
    counter_summary_write(report, false, &counters);
    room -= MIN(room, screen_lines_count(&counters));
    profile_summary_write_brief(report, room - MIN(room, screen_lines_count(&loops)), &tables);
    room -= screen_lines_keep(out, &tables, room - (loops.size && room));
    screen_lines_keep(out, &loops, room);
    buffer_append(out, counters.data, counters.size);
}

void summary_write(const struct report *report, enum summary_length length, struct buffer *out) {
    // Besides these, there are the heading, three blank lines and the line that names the report.
    enum { SCREEN_LINES = 24 - 5, VERDICT_LINES = 10, FEWEST_TREE_LINES = 6 };
    AUTO(buffer_release) struct buffer verdict = {0}, caveats = {0}, ending = {0};
    bool whole = length == SUMMARY_WHOLE;
    buffer_add(&verdict, "");
    buffer_add(&caveats, "");
    buffer_format(out, "ATP: %s\n", summary_heading(report).text);
    if (!whole && is_brief(report)) {
        add_wrapped(out, report->verdict ? report->verdict : "", 3);
        if (report->failures.count == 1)
            line_values_of_failure(report, report->failures.items, out);
        return;
    }
    verdict_explain(report, &verdict);
    summary_write_caveats(report, &caveats);
    buffer_add(out, "\n");
    size_t used = whole ? add_wrapped(out, verdict.data, SIZE_MAX)
                        : add_verdict(out, verdict.data, report->evidence, VERDICT_LINES);
    used += add_wrapped(&ending, caveats.data,
                        whole ? SIZE_MAX : SCREEN_LINES - FEWEST_TREE_LINES - used);
    size_t room = whole ? 0 : SCREEN_LINES - used;
    buffer_add(out, verdict.size ? "\n" : "");
    size_t before_tree = out->size;
    if (report_is_profile(report))
        write_profile(report, whole, room, out);
    else
        text_tree_write(report, (struct view_options){.threads = THREADS_BUSY}, room, out);
    buffer_add(out, out->size > before_tree ? "\n" : "");
    buffer_append(out, ending.data, ending.size);
    if (whole)
        run_summary_write(report, out);
}
