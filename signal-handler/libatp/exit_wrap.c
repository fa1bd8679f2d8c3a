#include "signal-handler/libatp/exit_wrap.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/delivery/handler.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/phase.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/worker/worker.h"

// A rank that exits with status 0 this long after SIGTERM has been writing a checkpoint.
#define LONGEST_CHECKPOINT (3600 * SECOND)

// A rank that leaves because it was told to has not failed, however long its checkpoint took.
static bool is_leaving_early(int status) {
    bool is_expected_to_stay = worker_is_at_work() ? status != 0 : rank.life.phase == PHASE_RUNNING;
    return rank_is_active() && is_expected_to_stay &&
           !rank_was_terminated(status ? WINDING_DOWN : LONGEST_CHECKPOINT);
}

static bool is_failing_late(int status) {
    return rank_is_active() && rank.settings.report_status && rank.life.phase == PHASE_ENDED &&
           status % 256 != 0 && !rank_was_terminated(WINDING_DOWN);
}

// While MPI is not running it has no way to abort the job, so a fatal error ends in an exit.
static void report_if_mpi_gives_up(void *caller, int status) {
    uint32_t phase = rank.life.phase;
    bool is_outside_mpi = rank_is_active() && (phase == PHASE_LOADED || phase == PHASE_ENDED);
    const struct link_map *map = is_outside_mpi && status ? loaded_elf_containing(caller) : NULL;
    const struct mpi_module *module = map ? mpi_module_find(loaded_elf_of(map)) : NULL;
    if (module && module->role == MPI_ROLE_LIBRARY)
        phase_abort(BY_MPI_ERROR, status, NULL);
}

// A fault that came first, in this thread or another, is what ends the rank.
static void before_exit(void) {
    if (rank_is_active() && !handler_report_pending())
        crash_yield_to_failing_thread();
}

static void mark_exited(void) {
    if (!rank_is_active())
        return;
    rank.life.exited = true;
    shared_memory_update();
}

static void report_exit(int exit_kind, int status) {
    before_exit();
    if (is_leaving_early(status))
        crash_report_exit(TRIGGER_EXIT, worker_is_at_work() ? BY_WORKER_EXIT : exit_kind, status,
                          NULL);
    else if (is_failing_late(status))
        crash_report_exit(TRIGGER_EXIT, BY_LATE_EXIT, status, NULL);
    mark_exited();
}

// Many programs close their standard error in an exit handler, before their profile is printed.
static struct {
    int copy;
    struct stat file;
} kept_stderr = {.copy = -1};

void exit_wrap_keep_stderr(void) {
    enum { LOWEST_COPY = 200 };
    if (fstat(STDERR_FILENO, &kept_stderr.file) == 0)
        kept_stderr.copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, LOWEST_COPY);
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

// Rank 0's agent removes the job's directory, and a pid namespace or Slurm would end it first.
static bool must_outlast_agent(void) {
    bool is_due = rank.life.phase == PHASE_ENDED
                      ? launch_awaits_tidying(&rank.launch)
                      : rank.life.phase == PHASE_LOADED && rank.launch.is_contained;
    return rank_is_active() && is_due && rank.launch.rank == 0 && !crash_has_happened();
}

// This runs after the application's exit handlers and destructors, which may call MPI_Finalize.
static void during_exit(int status, void *unused) {
    if (is_leaving_early(status) || is_failing_late(status))
        fcloseall(); // only flushes, as exit is about to: the launcher may not let it get there
    report_exit(BY_EXIT, status);
    if (rank.life.phase == PHASE_LOADED) {
        restore_stderr();
        agent_client_end_profile();
    }
    if (must_outlast_agent()) {
        fcloseall();
        agent_client_see_out();
    }
}

// Its status cannot be seen from here, so the agent is told only that the rank did not vanish.
static void during_quick_exit(void) {
    before_exit();
    mark_exited();
}

void exit_wrap_prepare(void) {
    on_exit(during_exit, NULL);
    at_quick_exit(during_quick_exit);
}

__attribute__((noreturn)) static void call_next(const char *name, int status) {
    void (*next)(int) = loaded_elf_next_symbol(name);
    if (next)
        next(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void exit(int status) {
    report_if_mpi_gives_up(__builtin_return_address(0), status);
    before_exit();
    call_next("exit", status);
}

EXPORTED void _exit(int status) {
    report_if_mpi_gives_up(__builtin_return_address(0), status);
    report_exit(BY_BARE_EXIT, status);
    call_next("_exit", status);
}

EXPORTED void _Exit(int status) {
    report_exit(BY_BARE_EXIT, status);
    call_next("_exit", status);
}
