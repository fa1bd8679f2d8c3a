// A report as one web page, to attach to a ticket.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// The verdict, the tree as `options` show it, the whole tree and the hosts; for a profile also its
// plots and tables. The page has no scripts and loads nothing.
void report_write_html(const struct report *report, struct view_options options,
                       struct buffer *out);

// More sections, to follow the verdict. Only with `has_script` does the page let a script run.
struct html_insert {
    const char *markup;
    bool has_script;
};
void report_write_html_with(const struct report *report, struct view_options options,
                            struct html_insert insert, struct buffer *out);
