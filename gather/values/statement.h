// The names that a statement of the source uses, to know which variables matter at its line.
#pragma once

#include "tree-merge/model/frame.h"

struct statement;

// The statement at a frame's line. It names nothing if the source cannot be read. Each is read
// once, and lives until the process ends.
const struct statement *statement_at(const struct frame *frame);
// The same for text that is at hand. The caller frees the result.
struct statement *statement_parse(const char *source, uint32_t line, const char *file_name);

// Words in comments and strings do not count. A member counts with its path, which is written
// without blanks: "grid->origin.x" names that, "grid->origin" and "grid".
bool statement_names(const struct statement *statement, const char *name);
