// The forms in which a report is printed instead of shown.
#pragma once

#include "viewer/list/run_list.h"
#include "viewer/model/report_source.h"

struct export_format {
    const char *name;
    void (*write)(const struct report *report, struct view_options options, struct buffer *out);
    bool is_whole; // it always holds every rank
    void (*write_list)(const struct run_list *list, struct buffer *out); // or NULL
};

// NULL, and an error that lists the formats, if there is none of this name.
const struct export_format *export_find(const char *name, struct error *error);

// Whether the samples that would be printed are estimates, which only a filter makes them.
bool export_is_estimated(const struct report_source *input, struct view_options options);

// Prints the comparison, if `input` has one, or else its report, on standard output.
bool export_print(const struct export_format *format, const struct report_source *input,
                  struct view_options options, struct error *error);
// The format must have a `write_list`.
// Whether one of them is a profile. The other may then be a failure that holds one.
bool export_is_profile_diff(const struct report *before, const struct report *after);
bool export_print_profile_diff(const struct report *before, const struct report *after,
                               struct error *error);
bool export_print_list(const struct export_format *format, const struct run_list *list,
                       struct error *error);
