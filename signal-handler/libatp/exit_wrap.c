#include "signal-handler/libatp/exit_wrap.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/handler.h"
#include "signal-handler/libatp/state.h"

static void (*next_exit)(int), (*next_bare_exit)(int);

// A rank that leaves because it was told to has not failed, however long its checkpoint took.
static bool is_leaving_early(int status) {
    return rank_is_active() && rank.shm->phase == PHASE_RUNNING &&
           !rank_shm_was_terminated(rank.shm, status ? WINDING_DOWN : 3600 * SECOND);
}

// Async-signal-safe.
static void before_exit(void) {
    if (rank_is_active() && !handler_report_pending())
        crash_give_way();
}

static void at_last(int exit_kind, int status) {
    before_exit();
    if (is_leaving_early(status))
        crash_report_exit(TRIGGER_EXIT, exit_kind, status, NULL);
    if (rank_is_active())
        rank.shm->exited = true;
}

// Many programs close their standard error in an exit handler, before their profile is printed.
static struct {
    int copy;
    struct stat file;
} kept_stderr = {.copy = -1};

void exit_wrap_keep_stderr(void) {
    enum { OUT_OF_THE_WAY = 200 };
    if (fstat(STDERR_FILENO, &kept_stderr.file) == 0)
        kept_stderr.copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
}

// The program may have closed the copy too, and used its number again.
static bool has_kept_stderr(void) {
    struct stat file;
    return kept_stderr.copy >= 0 && fstat(kept_stderr.copy, &file) == 0 &&
           file.st_dev == kept_stderr.file.st_dev && file.st_ino == kept_stderr.file.st_ino;
}

// A daemon that held the copy would keep a pipeline from ending.
void exit_wrap_after_fork(void) {
    if (has_kept_stderr())
        close(kept_stderr.copy);
    kept_stderr.copy = -1;
}

static void restore_stderr(void) {
    if (has_kept_stderr() && fcntl(STDERR_FILENO, F_GETFD) < 0)
        dup2(kept_stderr.copy, STDERR_FILENO);
}

// This runs after the application's exit handlers and destructors, which may call MPI_Finalize.
static void during_exit(int status, void *unused) {
    if (is_leaving_early(status))
        fcloseall(); // only flushes, as exit is about to: the launcher may not let it get there
    at_last(BY_EXIT, status);
    if (rank.shm->phase == PHASE_LOADED) {
        restore_stderr();
        agent_client_end_profile();
    }
}

// Its status cannot be seen from here, so the agent is told only that the rank did not vanish.
static void during_quick_exit(void) {
    before_exit();
    if (rank_is_active())
        rank.shm->exited = true;
}

void exit_wrap_prepare(void) {
    next_exit = rank_next_symbol("exit");
    next_bare_exit = rank_next_symbol("_exit");

    on_exit(during_exit, NULL);
    at_quick_exit(during_quick_exit);
}

__attribute__((noreturn)) static void leave(void (*next)(int), int status) {
    if (next)
        next(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void exit(int status) {
    before_exit();
    if (!next_exit)
        next_exit = rank_next_symbol("exit");
    leave(next_exit, status);
}

EXPORTED void _exit(int status) {
    at_last(BY_BARE_EXIT, status);
    leave(next_bare_exit, status);
}

EXPORTED void _Exit(int status) {
    at_last(BY_BARE_EXIT, status);
    leave(next_bare_exit, status);
}
