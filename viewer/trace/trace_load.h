// Finding a report's trace, and reading it.
#pragma once

#include "viewer/model/report_source.h"
#include "viewer/trace/trace.h"

// The profile within a failure's report shares that report's trace.
// The anchor file of the report's archive, or NULL if it has no folder `trace`. The caller frees
// it.
char *trace_locate(const struct report_source *input);

// Fails only if there is nothing to show. Lanes that are damaged keep what came before the damage.
struct trace *trace_load(const char *anchor, struct error *error);
void trace_destroy(struct trace **trace);
