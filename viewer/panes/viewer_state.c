#include "viewer/panes/viewer_state.h"

#include <string.h>

static void set_message(struct viewer *viewer, bool warns, const char *format, va_list arguments) {
    free(viewer->message);
    viewer->message = text_vformat(format, arguments);
    viewer->warns = warns;
    for (char *at = viewer->message; (at = strchr(at, '\n'));)
        *at = ' ';
}

void viewer_say(struct viewer *viewer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(viewer, false, format, arguments);
    va_end(arguments);
}

void viewer_warn(struct viewer *viewer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    set_message(viewer, true, format, arguments);
    va_end(arguments);
}
