// The words of a list of reports, which its printed forms and its screen share.
#pragma once

#include "viewer/list/run_list.h"

// "20 reports in 5 groups".
struct short_string list_heading(const struct run_list *list);
// "5 runs: SIGSEGV in Domain::pbc". The caller frees it.
char *list_group_heading(const struct run_group *group);
// "Host n3 had the suspects in 4 of these 5 runs.", or empty.
struct short_string list_host_sentence(struct recurring_host host, size_t runs);
// What could not be read, or empty.
struct short_string list_warning(const struct run_list *list);

// Adds a run's date, size, run time, path, name and command, without a line's end.
void list_write_run(const struct listed_run *run, struct buffer *out);

void list_write_text(const struct run_list *list, struct buffer *out);
void list_write_json(const struct run_list *list, struct buffer *out);
