// A file that can be read can be browsed, compared and printed, and its own .dot reads the same.
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tree-merge/analysis/diff.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/folded.h"
#include "tree-merge/render/html.h"
#include "tree-merge/storage/report_load.h"
#include "viewer/model/browser.h"
#include "viewer/model/search.h"

static const char current[] =
    "digraph G {\n node [shape=record,height=0.2];\n 0 [label=\"/\"];\n"
    " -5 [label=\"\", function=\"main\", source=\"a.c\", line=\":3\", module=\"/a\"];\n"
    " 2 [function=\"f\\<int\\>\", line=\":?\", offset=\"0x12\"];\n 3 [function=\"PMPI_Recv\"];\n"
    " 60 [function=\"[Task Crashed with Signal 11]\"];\n 1 [function=\"a+0x1f\"];\n"
    " 0 -> -5 [label=\"(null)\", bv=\"[0-3,\\\n7]\"]\n -5 -> 2 [bv=\"[1]\"]\n"
    " -5 -> 3 [bv=\"[0,2-3]\"];\n 0 -> 60 [bv=\"[5]\"];\n 3 -> 1 [bv=\"[2]\"];\n}\n";

static const char labels_only[] =
    "\xef\xbb\xbf// STAT\r\ndigraph G {\r\n 0 [label=\"/\"];\r\n 1 [label=\"main@a.c:1\"];\r\n"
    " 2 [label=\"f@a.c:?\"];\r\n 3 [label=\"g &amp; h\"]; /* c */ 5 [label=\"i\"];\r\n"
    " 0 -> 1 [label=\"60:[0-59]\"];\r\n 1 -> 2 [label=\"58(3):[0,3-1...]\"];\r\n"
    " 1 -> 3 [label=\"[1-2]\"];\r\n 2 -> 5 [label=\"5:[3](1234)\"];\r\n}\r\n";

static const char json[] =
    "{\"format\":\"atp-report\",\"version\":1,\"job\":{\"size\":6},\"trigger\":\"crash\","
    "\"verdict\":{\"suspects\":\"1\"},\"hosts\":[{\"name\":\"n1\",\"ranks\":\"0-3\"}],"
    "\"failures\":[{\"ranks\":\"1\",\"node\":3},{\"ranks\":\"5\",\"node\":1}],"
    "\"stacks\":[{\"node\":3,\"lead\":true,\"ranks\":\"1\"},{\"node\":5,\"ranks\":\"1-2\"},"
    "{\"node\":2,\"lead\":true,\"ranks\":\"0,2-3\"}],"
    "\"nodes\":[{\"id\":0},{\"id\":1,\"parent\":0,\"function\":\"_start\"},"
    "{\"id\":2,\"parent\":1,\"function\":\"main\",\"file\":\"a.c\",\"line\":3},"
    "{\"id\":3,\"parent\":2,\"function\":\"MPI_Recv\",\"module\":\"libmpi.so\"},"
    "{\"id\":5,\"parent\":0,\"function\":\"poll\",\"module\":\"libc.so.6\"}]}";

const char *const fuzz_seeds[] = {current, labels_only, json, NULL};
const unsigned fuzz_rounds = 9000;

static void try_writers(const struct report *report) {
    AUTO(buffer_release) struct buffer text = {0};
    AUTO(diff_release) struct diff diff;
    diff_init(&diff, report, report, (struct view_options){0});
    CHECK(!diff.moved && !diff.vanished && !diff.arrived);
    diff_write(&diff, &text);
    report_write_folded(report, (struct view_options){.threads = THREADS_ALL}, &text);
    report_write_html(report, (struct view_options){0}, &text);
    AUTO_FREE char *safe = text_escape(text.data, "\n");
    CHECK(strlen(safe) == text.size);
}

static void try_round_trips(const struct report *report) {
    AUTO(buffer_release) struct buffer dot = {0}, text = {0};
    report_write_json(report, &text);
    AUTO_REPORT struct report *same = report_parse(text.data, text.size, NULL);
    CHECK(same);
    const struct node *root = tree_node(&report->tree, ROOT);
    if (root->ends[ROLE_LEAD] || root->ends[ROLE_OTHER]) // no edge can carry a stack without frames
        return;
    AUTO_RANKSET rankset *before = tree_ranks(&report->tree);
    report_write_dot(report, false, &dot);
    AUTO_REPORT struct report *copy = report_parse(dot.data, dot.size, NULL);
    CHECK(copy || !before);
    AUTO_RANKSET rankset *after = copy ? tree_ranks(&copy->tree) : NULL;
    CHECK(rankset_equal(before, after));
}

static void try_browsing(const struct report *report) {
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){0});
    for (unsigned kind = 0; kind < 4 * (THREADS_ALL + 1); kind++) {
        browser_fold_all(&browser, kind & 1);
        browser_step_stack(&browser, kind & 2);
        browser_step_rank(&browser, kind & 1);
        browser_show(&browser, (struct view_options){kind & 1, kind & 2, kind / 4, NULL});
        browser_select(&browser, search_display(browser.display, "a", kind, true).node);
        browser_select_suspect(&browser);
        CHECK(!browser.rows.count || browser.rows.items[browser_row(&browser)] == browser.selected);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LARGEST_JOB = 1 << 16 }; // comparing takes time by the rank
    struct error error = {""};
    AUTO_REPORT struct report *report = report_parse((const char *)data, size, &error);
    CHECK(report || error.text[0]);
    if (!report || report->size > LARGEST_JOB)
        return 0;
    try_writers(report);
    try_round_trips(report);
    try_browsing(report);
    return 0;
}
