#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

bool error_set(struct error *error, const char *format, ...) {
    struct error made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    if (error)
        *error = made;
    return false;
}

bool error_system(struct error *error, const char *format, ...) {
    int cause = errno;
    char what[sizeof error->text - 128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", what, strerror(cause));
    errno = cause;
    return false;
}

int error_print(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *safe = text_escape(message, "\n");
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
    return status;
}
