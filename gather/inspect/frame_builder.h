// From program counters to the frames that go into the tree.
#pragma once

#include "gather/inspect/python_frames.h"
#include "tree-merge/model/report.h"

// Adds the trace's path to the report's tree, and its modules to the report. ATP's own frames are
// left out, and recursion is compressed. `python` is the same thread's, or NULL. Returns the
// innermost node.
node_id frames_add_trace(struct report *report, struct address_space *space,
                         const struct trace *trace, const struct python_stack *python);
