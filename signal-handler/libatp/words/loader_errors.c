#include "signal-handler/libatp/words/loader_errors.h"

#include <gnu/libc-version.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/loader/imports.h"
#include "signal-handler/libatp/loader/patch.h"
#include "signal-handler/libatp/state.h"

#define FATAL_PRINTER "_dl_fatal_printf"
enum { LOADER_STATUS = 127 };

// The loader's formats have no conversion but %s. The text starts with the program's name.
static void watch_fatal_printf(const char *format, ...) {
    char text[FAULT_MESSAGE_SIZE], whole[4 * FAULT_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(whole, sizeof whole, format, arguments);
    va_end(arguments);
    const char *reason = strstr(whole, ": ");
    snprintf(text, sizeof text, "%.*s", (int)sizeof text - 1, reason ? reason + 2 : whole);
    if (!rank_was_terminated(WINDING_DOWN))
        crash_report_exit(TRIGGER_EXIT, BY_LOADER, LOADER_STATUS, text);
    void (*print_and_exit)(const char *, ...) = loaded_elf_next_symbol(FATAL_PRINTER);
    print_and_exit("%s", whole);
}

// From glibc 2.37 on, the loader no longer goes through libc. The agent then sees only the status.
void loader_errors_watch(void) {
    const struct link_map *libc = loaded_elf_containing(gnu_get_libc_version);
    void *const *slot = libc ? imports_find(loaded_elf_of(libc), FATAL_PRINTER) : NULL;
    struct patch patch = {0};
    if (slot)
        patch_word(&patch, slot, (uintptr_t)watch_fatal_printf);
    patch_finish(&patch);
}

bool loader_errors_is_stand_in(void) {
    return getenv(LOAD_ERROR_VARIABLE) != NULL;
}

void loader_errors_report_stand_in(void) {
    crash_report_exit(TRIGGER_EXIT, BY_FAILED_LOAD, LOADER_STATUS, getenv(LOAD_ERROR_VARIABLE));
}
