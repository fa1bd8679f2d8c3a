// The pool of every string in a report. Equal strings share one address, which holds until the
// process ends. Strings are escaped on the way in (text_escape), so whatever a report holds is safe
// to print, whether it came from a binary, another host or a file.
#pragma once

enum { INTERN_LIMIT = 16000 }; // longer strings are cut

// NULL and "" give NULL.
const char *intern(const char *text);
const char *intern_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
