// Source files: where they are now, and their lines in a form that is safe to show.
#pragma once

#include <time.h>

#include "common/error.h"
#include "common/memory.h"
#include "common/text.h"

enum { SOURCE_BYTE_LIMIT = 16 << 20 };

struct source_file {
    const char *recorded; // the path in the report
    char *problem;        // why there are no lines, or NULL
    time_t modified;
    struct buffer text;
    ARRAY(size_t) lines; // where each starts
};

// These are searched in order, before the recorded path. Under each, the longest tail of that path
// that exists wins.
void source_files_add_directory(const char *directory);

// `recorded` is interned. The result holds until the next call.
const struct source_file *source_files_find(const char *recorded);
// Forgets what was read, so that changes are seen.
void source_files_forget(void);

// A line, counted from 1, with tabs expanded and control characters escaped. The caller frees it.
char *source_file_line(const struct source_file *source, size_t number);
