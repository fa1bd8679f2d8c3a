// The error convention: a function that can fail returns false or NULL and fills a struct error.
#pragma once

#include <stdbool.h>

struct error {
    char text[1024];
};

// Stores the message and returns false. `error` may be NULL, and may itself be an argument.
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The same, with ": " and the text of errno appended. Keeps errno.
bool error_system(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Prints "PROGRAM: message" on standard error, with control characters escaped. Returns `status`.
int error_print(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

enum { EXIT_USAGE = 2 };
