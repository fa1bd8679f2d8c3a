#include "signal-handler/libatp/worker/worker.h"

#include "common/files.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/proc.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/python/script_exit.h"
#include "signal-handler/libatp/python/stable_abi.h"
#include "signal-handler/libatp/state.h"

#define PYTORCH_LIBRARY "libtorch_cpu.so" // builds for GPUs have it too

enum { MAPS_BYTE_LIMIT = 64 << 20 };

static enum { PYTORCH_ABSENT, PYTORCH_NEW, PYTORCH_SEEN } pytorch;

static struct launch launch_of(char *const *environment, pid_t pid) {
    struct launch launch;
    launch_identify(environment, pid, &launch);
    return launch;
}

static bool is_of_workers(struct launch launch) {
    return launcher_traits(launch.launcher)->starts_workers;
}

bool worker_is_under_launcher(void) {
    return !getenv(WORKER_VARIABLE) && is_of_workers(launch_of(environ, getpid()));
}

// Launchers are scripts of any name. But the launcher is the one that lacks what it gives workers.
bool worker_is_child_of_launcher(void) {
    if (!worker_is_under_launcher())
        return false;
    AUTO_FREE char **environment = proc_strings(getppid(), "environ");
    return environment && !is_of_workers(launch_of(environment, getppid()));
}

static void begin(void) {
    log_line("this process is a worker");
    rank.life.is_worker = true;
}

static void mark_children(void) {
    if (worker_is_under_launcher())
        setenv(WORKER_VARIABLE, "1", true);
}

void worker_start_rank(void) {
    if (worker_is_under_launcher() && python_is_loaded())
        begin();
    mark_children();
}

void worker_notice_modules(const struct link_map *first, const struct link_map *recent) {
    for (const struct link_map *map = recent; map && pytorch == PYTORCH_ABSENT; map = map->l_next)
        if (text_starts(loaded_elf_soname(loaded_elf_of(map)), PYTORCH_LIBRARY))
            pytorch = PYTORCH_NEW;
}

static bool communicates(pid_t pid) {
    AUTO(buffer_release) struct buffer maps = {0};
    return file_read(proc_path(pid, "maps").text, MAPS_BYTE_LIMIT, &maps, NULL) && maps.size &&
           (strstr(maps.data, "/" PYTORCH_LIBRARY) || strstr(maps.data, "/libmpi"));
}

// setproctitle overwrites the environment that /proc shows.
static bool is_in_same_task(pid_t ancestor, struct launch own) {
    uint64_t named;
    if (getenv(WORKER_VARIABLE) && text_number(getenv(RANK_VARIABLE), INT_MAX, &named) &&
        (pid_t)named == ancestor)
        return true;
    AUTO_FREE char **environment = proc_strings(ancestor, "environ");
    struct launch other = launch_of(environment, ancestor);
    return other.launcher == own.launcher && other.rank == own.rank;
}

// What is above the program, such as `uv run`, has neither PyTorch nor MPI. A loader process, or
// one that compiles kernels, has the program above it.
static bool is_program_of_task(void) {
    struct launch own = launch_of(environ, getpid());
    bool is_forked = rank.pid && !rank_is_active();
    if (is_forked || (own.size == 1 && !is_of_workers(own)) || launch_runs_script(getpid()))
        return false;
    bool is_certain = rank_is_active() && rank.life.is_worker;
    // Unless a launcher has set them, the variables may be a script's own, for its children.
    bool asks_parent = own.launcher == LAUNCHER_OTHER_TORCH;
    struct proc_stat stat;
    for (pid_t pid = getppid(); !is_certain && proc_stat(pid, &stat); pid = stat.parent) {
        if (!is_in_same_task(pid, own))
            return !asks_parent || !getenv(RANK_VARIABLE) || rank_is_active();
        if (!launch_is_daemon(stat.name) && communicates(pid))
            return false;
    }
    return true;
}

bool worker_follow_modules(void) {
    bool begins = pytorch == PYTORCH_NEW && is_program_of_task();
    if (pytorch == PYTORCH_NEW)
        pytorch = PYTORCH_SEEN;
    if (begins) {
        begin();
        mark_children();
    }
    if (rank.life.is_worker)
        script_exit_watch();
    return begins;
}

bool worker_is_at_work(void) {
    return rank_is_active() && rank.life.is_worker && rank.shm->refused != FLAG_SET &&
           phase_is_workers(rank.life.phase, rank.launch.launcher);
}
