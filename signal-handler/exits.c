#include "signal-handler/exits.h"

#include <stdlib.h>

#include "signal-handler/dispatch.h"
#include "signal-handler/failure.h"
#include "signal-handler/rank.h"

static void (*next_exit)(int), (*next_bare_exit)(int);

// Async-signal-safe.
static void before_exit(int status) {
    if (!rank_is_active() || dispatch_report_pending())
        return;
    failure_give_way();
    rank.slot->exited = true;
}

// Returning from main, and exit() called inside libc, do not pass through our exit.
static void during_exit(int status, void *unused) {
    before_exit(status);
}

void exits_prepare(void) {
    next_exit = rank_next_symbol("exit");
    next_bare_exit = rank_next_symbol("_exit");
    on_exit(during_exit, NULL);
}

__attribute__((noreturn)) static void leave(void (*next)(int), int status) {
    if (next)
        next(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void exit(int status) {
    before_exit(status);
    if (!next_exit)
        next_exit = rank_next_symbol("exit");
    leave(next_exit, status);
}

EXPORTED void _exit(int status) {
    before_exit(status);
    leave(next_bare_exit, status);
}

EXPORTED void _Exit(int status) {
    before_exit(status);
    leave(next_bare_exit, status);
}
