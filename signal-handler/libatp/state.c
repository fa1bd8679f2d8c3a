// Start-up: decides what this process is, and arms it.
//
// A launcher, a shell and a rank's child stay inert. A process that is known to be a rank joins
// its agent at once. Any other, such as a command in a script, only gets the handlers, and starts
// an agent if it ever calls MPI_Init or crashes.
#include "signal-handler/libatp/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/proc.h"
#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/altstack.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/exit_wrap.h"
#include "signal-handler/libatp/hold.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/sigaction_wrap.h"

static struct rank_shm inert_shm;
struct rank rank = {.shm = &inert_shm};

void *rank_next_symbol(const char *name) {
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol)
        dlerror(); // the application must not find our error there
    return symbol;
}

static bool names_this_process(const char *variable) {
    uint64_t pid;
    return text_number(getenv(variable), INT_MAX, &pid) && (pid_t)pid == getpid();
}

static bool was_launched_directly(void) {
    struct proc_stat parent;
    return names_this_process(COMMAND_VARIABLE) || names_this_process(RANK_VARIABLE) ||
           (proc_stat(getppid(), &parent) && launch_is_daemon(parent.name));
}

// A script has its own name in /proc/self/comm, so this goes by the executable.
static bool is_only_a_means(void) {
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return true;
    const char *name = text_basename(path);
    return launch_is_launcher(name) || launch_is_daemon(name) || launch_is_wrapper(name);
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

static struct rank_shm *map_private_shm(struct rank_shm *at) {
    return mmap(at, sizeof *at, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

static void after_fork(void) {
    int saved = errno;
    struct launch launch = rank.shm->launch;
    if (map_private_shm(rank.shm) != MAP_FAILED)
        rank.shm->launch = launch;
    sigaction_wrap_after_fork();
    exit_wrap_after_fork();
    errno = saved;
}

static bool arm(void) {
    if (!rank.pid) {
        struct rank_shm *shm = find_private_dir() ? map_private_shm(NULL) : MAP_FAILED;
        if (shm == MAP_FAILED)
            return false;
        rank.shm = shm;
        self_unwind_prepare();
        crash_prepare();
        exit_wrap_prepare();
        altstack_prepare();
        sigaction_wrap_take_over();
        pthread_atfork(NULL, NULL, after_fork);
    }
    rank.shm->magic = rank.shm->end_magic = RANK_SHM_MAGIC;
    rank.shm->entry = getauxval(AT_ENTRY);
    launch_identify(environ, getpid(), &rank.shm->launch);
    rank.pid = getpid();
    return true;
}

static void join(void) {
    if (!names_this_process(RANK_VARIABLE))
        setenv(RANK_VARIABLE, short_format("%d", getpid()).text, true);
    agent_client_ensure();
}

void rank_claim(void) {
    int saved = errno;
    if (rank.settings.enabled && (rank_is_active() || arm()))
        join();
    errno = saved;
}

// Only rank 0 speaks, so that a job warns once.
static void warn_of_setting(const struct error *error) {
    if (rank.shm->launch.rank == 0 && !text_among(error->text, "ATP_ENABLED*"))
        dprintf(STDERR_FILENO, "ATP: %s. The default is used.\n", error->text);
}

__attribute__((constructor)) static void rank_start(void) {
    int saved = errno;
    struct error error;
    bool valid = settings_read(&rank.settings, &error);
    rank.settings.enabled &= !getauxval(AT_SECURE);
    if (rank.settings.enabled && !is_only_a_means()) {
        bool certain = rank_next_symbol("PMPI_Init") || was_launched_directly();
        if ((certain || !getenv(RANK_VARIABLE)) && arm() && certain) {
            if (!valid)
                warn_of_setting(&error);
            rank.shm->counted = rank_next_symbol("PMPI_Init") != NULL;
            if (rank.settings.profile && !rank.shm->counted)
                exit_wrap_keep_stderr();
            rank.shm->held_at_start = rank.settings.hold_at_start && !getenv(RANK_VARIABLE);
            join();
            if (rank.shm->held_at_start)
                hold_at_start();
        }
    }
    errno = saved;
}
