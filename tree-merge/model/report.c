#include "tree-merge/model/report.h"

#include "tree-merge/model/intern.h"
#include "tree-merge/model/section.h"

const struct section *const report_sections[] = {
#define SECTION(name) &name##_section,
#include "tree-merge/model/sections.def"
#undef SECTION
    NULL};

const char *transport_name(enum transport transport) {
    static const char *const names[] = {"local", "pmix", "directory", "remote-shell"};
    return names[transport];
}

const char *rank_flag_name(enum rank_flag flag) {
    static const char *const names[RANK_FLAG_COUNT] = {
        "finished", "moving",          "spinning",     "blocked",     "stopped",
        "traced",   "uninterruptible", "denied",       "progressing", "settled",
        "cored",    "recorded",        "inexact",      "itemized",    "profiled",
        "growing",  "overwritten",     "unsymbolized", "collecting"};
    return names[flag];
}

struct report *report_create(void) {
    struct report *report = NEW(struct report, 1);
    report->trigger = TRIGGER_REQUEST;
    report->idle = NOT_COUNTED;
    tree_init(&report->tree);
    return report;
}

void report_destroy(struct report **pointer) {
    struct report *report = TAKE(*pointer);
    if (!report)
        return;
    tree_release(&report->tree);
    for (enum rank_flag flag = 0; flag < RANK_FLAG_COUNT; flag++)
        rankset_release(&report->flags[flag]);
    SECTIONS_EACH (section)
        section->release(report);
    report_forget_verdict(report);
    free(report);
}

void report_forget_verdict(struct report *report) {
    rankset_release(&report->suspects);
    causes_release(&report->causes);
    report->verdict = report->evidence = report->signature = NULL;
    report->proven = report->certain = false;
}

rankset *report_missing(const struct report *report) {
    rankset *missing = rankset_range(0, report->size);
    AUTO_RANKSET rankset *seen = tree_ranks(&report->tree);
    rankset_remove(&missing, seen);
    rankset_remove(&missing, report->flags[RANK_FINISHED]);
    return missing;
}

void report_tidy(struct report *report) {
    SECTIONS_EACH (section)
        section->tidy(report);
}

void report_move_nodes(struct report *report, const node_id *moved) {
    SECTIONS_EACH (section)
        if (section->move_nodes)
            section->move_nodes(report, 0, moved);
}

void report_note(struct report *report, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    *ARRAY_ADD(report->notes) = intern(text);
}

static int order_notes(const void *a, const void *b) {
    return text_order(*(const char *const *)a, *(const char *const *)b);
}

static void tidy_notes(struct report *report) {
    SORT_AND_JOIN(report->notes, order_notes, NULL);
}

static void append_notes(struct report *report, const struct report *other) {
    ARRAY_EACH (note, other->notes)
        *ARRAY_ADD(report->notes) = *note;
}

static void release_notes(struct report *report) {
    free(report->notes.items);
}

const struct section notes_section = {
    .append = append_notes, .tidy = tidy_notes, .release = release_notes};
