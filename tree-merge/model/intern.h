// The pool of every string in a report. Equal strings share one address, which holds until the
// process ends. Strings are escaped on the way in (text_escape), so whatever a report holds is safe
// to print, whether it came from a binary, another host or a file.
#pragma once

#include <stddef.h>

enum { INTERN_LIMIT = 16000 }; // longer strings are cut

// NULL and "" give NULL.
const char *intern(const char *text);
const char *intern_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

// An argument vector that holds as long as the strings do. It ends with NULL, so "" stays "".
// Only the first INTERN_LIST_LIMIT are kept, and then "...".
enum { INTERN_LIST_LIMIT = 256 };
const char *const *intern_list(const char *const *texts, size_t count);
