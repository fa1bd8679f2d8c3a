#include "signal-handler/libatp/init.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "common/ancestry.h"
#include "common/container.h"
#include "common/log.h"
#include "common/proc.h"
#include "signal-handler/libatp/container_entry.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/delivery/altstack.h"
#include "signal-handler/libatp/delivery/sigaction_wrap.h"
#include "signal-handler/libatp/exit_wrap.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/hold.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/link/wrapper_task.h"
#include "signal-handler/libatp/loader/load_watch.h"
#include "signal-handler/libatp/mpi/interpose.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/slurm_export.h"
#include "signal-handler/libatp/srun_exit.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/words/loader_errors.h"
#include "signal-handler/libatp/words/output_watch.h"
#include "signal-handler/libatp/worker/worker.h"

enum role { ROLE_INERT, ROLE_WRAPPER, ROLE_COMMAND, ROLE_RANK };

struct identity {
    enum role role;
    const char *reason;
};

static bool names_this_process(const char *variable) {
    uint64_t pid;
    return text_number(getenv(variable), INT_MAX, &pid) && (pid_t)pid == getpid();
}

static bool is_child_of_launcher(void) {
    struct proc_stat parent;
    if (proc_stat(getppid(), &parent))
        return launch_is_daemon(parent.name);
    struct launch launch; // a scheduler's daemon is root's
    launch_identify(environ, getpid(), &launch);
    return launcher_starts_steps(launch.launcher) && ancestry_is_hidden(getppid());
}

static struct identity identify(void) {
    // A script has its own name in /proc/self/comm, so this goes by the executable.
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return (struct identity){ROLE_INERT, "/proc/self/exe cannot be read"};
    const char *name = text_basename(path);
    if (loader_errors_is_stand_in())
        return (struct identity){ROLE_RANK, "it stands in for a program that cannot be loaded"};
    if (launch_is_launcher(name) || launch_is_daemon(name) || launch_runs_script(getpid()))
        return (struct identity){ROLE_INERT, "it is part of a launcher"};
    if (launch_is_wrapper(name))
        return (struct identity){ROLE_WRAPPER, "it is a shell or wrapper"};
    if (mpi_library_count() > 0)
        return (struct identity){ROLE_RANK, "it is linked with MPI"};
    if (names_this_process(COMMAND_VARIABLE))
        return (struct identity){ROLE_RANK, "atp-run started it"};
    if (names_this_process(RANK_VARIABLE))
        return (struct identity){ROLE_RANK, "a rank has become it by exec"};
    if (is_child_of_launcher() || worker_is_child_of_launcher())
        return (struct identity){ROLE_RANK, "a launcher started it"};
    if (getenv(RANK_VARIABLE) && !worker_is_under_launcher())
        return (struct identity){ROLE_INERT, "it is a rank's child"};
    return (struct identity){ROLE_COMMAND, "it is not known to be a rank"};
}

static bool find_private_dir(void) {
    Dl_info self;
    char path[PATH_MAX];
    if (!dladdr(&rank, &self) || !realpath(self.dli_fname, path))
        return false;
    int length = snprintf(rank.private_dir, sizeof rank.private_dir, "%.*satp",
                          (int)(text_basename(path) - path), path);
    return length < (int)sizeof rank.private_dir;
}

static void after_fork(void) {
    int saved = errno;
    rank.life = (struct rank_life){0};
    shared_memory_after_fork();
    crash_after_fork();
    sigaction_wrap_after_fork();
    exit_wrap_after_fork();
    errno = saved;
}

static bool install_handlers(struct obstacle *obstacle) {
    if (!find_private_dir())
        return obstacle_set(obstacle, OBSTACLE_INSTALLATION);
    if (!shared_memory_create())
        return obstacle_system(obstacle, OBSTACLE_MEMORY);
    signals_prepare();
    self_unwind_prepare();
    crash_prepare();
    exit_wrap_prepare();
    output_watch_start();
    loader_errors_watch();
    altstack_prepare();
    sigaction_wrap_take_over();
    pthread_atfork(NULL, NULL, after_fork);
    return true;
}

// A rank's forked child has the handlers already, but is not active.
static bool activate(struct obstacle *obstacle) {
    rank.host = proc_host_name();
    rank.entry = getauxval(AT_ENTRY);
    launch_identify(environ, getpid(), &rank.launch);
    container_identify(&rank.launch);
    rank.container = container_mark();
    log_set_job(rank.launch.id);
    if (!rank.shm && !install_handlers(obstacle))
        return false;
    rank.pid = getpid();
    return true;
}

static void log_rank(const char *reason) {
    log_set_role("rank");
    log_line("%s is rank %u of %u (launcher: %s), since %s", program_invocation_short_name,
             rank.launch.rank, rank.launch.size, launcher_name(rank.launch.launcher), reason);
}

static bool join(struct obstacle *obstacle) {
    if (!names_this_process(RANK_VARIABLE))
        setenv(RANK_VARIABLE, short_format("%d", getpid()).text, true);
    return agent_client_join(obstacle);
}

static void init_library(void);

void init_become_rank(void) {
    init_library(); // another library's constructor may start MPI before ours has run
    if (!rank.settings.enabled)
        return;
    int saved = errno;
    struct obstacle obstacle;
    bool active = rank_is_active() || activate(&obstacle);
    if (!agent_client_has_joined())
        log_rank("it starts to communicate");
    if (!active || !join(&obstacle))
        warn_of_obstacle(&obstacle);
    errno = saved;
}

static void start_rank(void) {
    struct obstacle obstacle;
    worker_start_rank();
    bool has_mpi = mpi_library_count() > 0;
    rank.life.counted = has_mpi;
    if (rank.settings.profile && !has_mpi)
        exit_wrap_keep_stderr();
    rank.life.held_at_start = rank.settings.hold_at_start && !getenv(RANK_VARIABLE);
    rank.shm->held_at_start = rank.life.held_at_start;
    // On a busy host another rank may be slow to start the agent, and MPI_Init tries again.
    if (!join(&obstacle) && !(has_mpi && obstacle.kind == OBSTACLE_AGENT_SILENT))
        warn_of_obstacle(&obstacle);
    if (rank.life.held_at_start)
        hold_at_start();
}

// `bad_setting` may be NULL.
static void start_process(const struct error *bad_setting) {
    struct error log_error;
    bool has_log = log_start(rank.settings.log_dir, "libatp", &log_error);
    struct identity identity = identify();
    struct obstacle obstacle;
    if (wrapper_task_identify() && identity.role == ROLE_WRAPPER)
        sigaction_wrap_take_over_one(SIGTERM);
    bool active = identity.role >= ROLE_COMMAND && activate(&obstacle);
    if (identity.role != ROLE_RANK) {
        log_line("%s in %s, since %s", active ? "only catching signals" : "inert",
                 program_invocation_short_name, identity.reason);
        return;
    }
    log_rank(identity.reason);
    if (!has_log)
        warn_of_log(&log_error);
    // Every rank has the same settings, so rank 0 speaks for all.
    if (bad_setting && rank.launch.rank == 0 && !text_among(bad_setting->text, "ATP_ENABLED*"))
        warn("ATP: ", bad_setting->text, ". The default is used.", NULL);
    if (active && loader_errors_is_stand_in())
        loader_errors_report_stand_in();
    else if (active)
        start_rank();
    else
        warn_of_obstacle(&obstacle);
}

// Returns what is wrong with the settings, or NULL. Only the first call reads them.
static const struct error *read_settings(void) {
    static struct error error;
    static bool are_read, are_valid;
    if (!are_read) {
        are_read = true;
        are_valid = settings_read(&rank.settings, &error);
        rank.settings.enabled &= !getauxval(AT_SECURE);
    }
    return are_valid ? NULL : &error;
}

static void take_modules(const struct link_map *first, const struct link_map *recent) {
    mpi_interpose(first, recent);
    worker_notice_modules(first, recent);
    if (rank.shm)
        output_watch_modules(recent);
}

static bool is_started;

static void follow_modules(void) {
    if (is_started && worker_follow_modules())
        init_become_rank();
}

static void notice_new_modules(void) {
    read_settings();
    if (rank.settings.enabled)
        load_watch_poll(take_modules);
}

// Every module calls this before its constructors; load_watch.h says why. One that does not need
// libc may do so before libc has set up the environment.
void load_hook(void) {
    int saved = errno;
    if (environ)
        notice_new_modules();
    follow_modules();
    errno = saved;
    load_watch_pass_on();
}

static void init_library(void) {
    static bool has_run;
    if (has_run)
        return;
    has_run = true;
    int saved = errno;
    notice_new_modules();
    if (rank.settings.enabled)
        start_process(read_settings());
    is_started = rank.settings.enabled;
    follow_modules();
    errno = saved;
}

// The C library passes constructors the very arguments that main will get.
__attribute__((constructor)) static void construct(int count, char **arguments) {
    init_library();
    int saved = errno;
    if (rank.settings.enabled && launch_is_step_launcher(program_invocation_short_name) &&
        find_private_dir())
        srun_exit_prepare();
    if (rank.settings.enabled)
        slurm_export_include_atp(program_invocation_short_name, arguments);
    if (rank.settings.enabled && container_is_runtime(program_invocation_short_name) &&
        find_private_dir())
        container_entry_prepare(program_invocation_short_name, arguments);
    errno = saved;
}
