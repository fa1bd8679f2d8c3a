// The web page of a report that has a trace.
#pragma once

#include "viewer/model/report_source.h"

// The report's page with a timeline and a matrix of messages, or with the reason why it lacks them.
// Problems are also printed on standard error.
void trace_page_write(const struct report_source *input, const char *anchor,
                      struct view_options options, struct buffer *out);
