// atp-check-rank: the MPI program that atp-run --check runs.
//   atp-check-rank JOB SECONDS STATE_FOLDER OUTPUT_FOLDER LIBRARY [PREFIX...]
// It ends by itself after SECONDS. LIBRARY is a path, "none", or "auto" to look under the PREFIXes.
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/launch.h"
#include "common/proc.h"
#include "gather/check/mpi_library.h"
#include "gather/check/observation.h"

#define MEETING_TIME (20 * SECOND)
#define MEETING_POLL (100 * MILLISECOND)

enum { JOB = 1, SECONDS, STATE_FOLDER, OUTPUT_FOLDER, LIBRARY, PREFIXES };

struct rank {
    char **words;
    struct launch launch;
    struct mpi_library mpi;
    struct observation seen;
    int number, size;
};

static void load_mpi(struct rank *rank) {
    const char *wanted = rank->words[LIBRARY];
    struct error error = {"none was asked for"};
    if (strcmp(wanted, "auto") == 0)
        rank->seen.has_mpi = mpi_library_find(&rank->mpi, rank->words + PREFIXES, &error);
    else if (strcmp(wanted, "none") != 0)
        rank->seen.has_mpi = mpi_library_load(&rank->mpi, wanted, &error);
    AUTO_FREE char *library = rank->seen.has_mpi ? mpi_library_describe(&rank->mpi) : NULL;
    AUTO_FREE char *told = text_format("%s\n", library ? library : error.text);
    if (rank->launch.rank == 0)
        observation_tell_text(TOPIC_LIBRARY, told);
}

static void start_mpi(struct rank *rank) {
    if (!rank->seen.has_mpi)
        return;
    nanos start = clock_now();
    rank->mpi.Init(NULL, NULL);
    rank->seen.init_time = clock_now() - start;
    rank->mpi.Comm_rank(rank->mpi.world, &rank->number);
    rank->mpi.Comm_size(rank->mpi.world, &rank->size);
}

static int is_recorder(struct dl_phdr_info *module, size_t size, void *unused) {
    return text_starts(text_basename(module->dlpi_name), "libatp-");
}

static void observe_mpi(struct rank *rank) {
    rank->seen.world_size = rank->size;
    rank->seen.has_recorder = dl_iterate_phdr(is_recorder, NULL);
    rank->mpi.Barrier(rank->mpi.world); // makes the connections, so that the next is quick
    rank->seen.entered = clock_wall();
    rank->mpi.Barrier(rank->mpi.world);
    rank->seen.left = clock_wall();
}

static void be_healthy(struct rank *rank) {
    struct observation *seen = &rank->seen;
    snprintf(seen->host, sizeof seen->host, "%s", proc_host_name());
    snprintf(seen->launcher, sizeof seen->launcher, "%s", launcher_name(rank->launch.launcher));
    seen->has_atp = dlsym(RTLD_DEFAULT, "atp_progress");
    seen->has_pmix = rank->launch.has_pmix;
    seen->state = scratch_visit(rank->words[STATE_FOLDER]);
    seen->output = scratch_visit(rank->words[OUTPUT_FOLDER]);
    load_mpi(rank);
    observation_tell(seen);
    start_mpi(rank);
    if (seen->has_mpi) {
        observe_mpi(rank);
        rank->mpi.Finalize();
    }
    seen->is_final = true;
    observation_tell(seen);
}

// A thread that runs can be read only with ptrace, so this tries that too.
static _Noreturn void compute_for_ever(void) {
    for (;;)
        clock_now();
}

// Without MPI, only files can tell that all ranks have started.
static void meet_in_folder(const struct rank *rank) {
    AUTO_FREE char *folder = text_format("%s/.meeting", rank->words[STATE_FOLDER]);
    scratch_visit(folder);
    nanos deadline = clock_now() + MEETING_TIME;
    while (scratch_visitors(folder) < (unsigned)rank->size && clock_now() < deadline)
        clock_pause(MEETING_POLL);
}

// The last rank is the one that fails.
static void wait_unless_last(const struct rank *rank) {
    if (rank->number == rank->size - 1)
        return;
    if (rank->seen.has_mpi)
        rank->mpi.Barrier(rank->mpi.world);
    compute_for_ever();
}

static void crash(struct rank *rank) {
    // A limit of 1, unlike 0, also keeps a core from a program that core_pattern names.
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    // Or the libraries of these networks leave a file with a backtrace.
    setenv("IPATH_NO_BACKTRACE", "1", true);
    setenv("HFI_NO_BACKTRACE", "1", true);
    load_mpi(rank);
    start_mpi(rank);
    if (rank->seen.has_mpi)
        rank->mpi.Barrier(rank->mpi.world);
    else
        meet_in_folder(rank);
    wait_unless_last(rank);
    abort();
}

// The ranks do not meet first, since the watchdog could take a slow first barrier for the hang.
static void hang(struct rank *rank) {
    load_mpi(rank);
    start_mpi(rank);
    wait_unless_last(rank);
    compute_for_ever();
}

// Of the ranks that see the output folder, the one that renames it tells its reports.
static void sweep(struct rank *rank) {
    const char *const jobs[] = {JOB_CRASH, JOB_HANG}, *output = rank->words[OUTPUT_FOLDER];
    AUTO_FREE char *taken = text_format("%s.%s.%d", output, proc_host_name(), getpid());
    scratch_await_agents(rank->words[STATE_FOLDER]);
    scratch_remove(rank->words[STATE_FOLDER], 0);
    if (!text_starts(text_basename(output), SCRATCH_PREFIX) || rename(output, taken) != 0)
        return;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        AUTO_FREE char *reports = scratch_read_reports(taken, jobs[i]);
        observation_tell_text(jobs[i], reports);
    }
    scratch_remove(taken, 0);
}

static const struct {
    const char *name;
    void (*run)(struct rank *rank);
} jobs[] = {{JOB_HEALTHY, be_healthy}, {JOB_CRASH, crash}, {JOB_HANG, hang}, {JOB_SWEEP, sweep}};

int main(int argc, char **argv) {
    struct rank rank = {.words = argv};
    launch_identify(environ, getpid(), &rank.launch);
    rank.number = (int)rank.launch.rank;
    rank.size = (int)rank.launch.size;
    uint64_t seconds;
    if (argc >= PREFIXES && text_number(argv[SECONDS], UINT32_MAX, &seconds))
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            if (strcmp(argv[JOB], jobs[i].name) == 0) {
                signal(SIGALRM, SIG_DFL);
                alarm(seconds);
                jobs[i].run(&rank);
                return EXIT_SUCCESS;
            }
    return error_print(EXIT_USAGE, "this program is run by atp-run --check");
}
