#include "common/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/hash_index.h"
#include "common/proc.h"

enum { KEY_VARIABLE_LIMIT = 3 };

// How a launcher shows in a rank's environment and among the processes. Variables that a
// launcher does not have are NULL.
struct launcher_row {
    const char *name;
    const char *programs; // what users run, for text_among
    const char *daemons;  // what starts the ranks on a host, for text_among
    struct {
        const char *rank, *size;
        const char *required;                // must be set too
        const char *required_number;         // must be a number below RANK_LIMIT too
        const char *key[KEY_VARIABLE_LIMIT]; // together they tell one launch from all others
        const char *host_index, *host_count;
        const char *step; // the launch's number within the scheduler's job
    } variables;
    void (*extend_key)(pid_t rank, struct launch *launch); // if no variables tell launches apart
    struct launcher_injection injection;
    struct launcher_discovery discovery;
    struct launcher_traits traits;
};

static void mix_text(struct launch *launch, const char *text) {
    launch->key = hash_mix(launch->key, text ? text_hash(text, strlen(text)) : 0);
}

// Hydra tells a rank nothing that names its job, but the proxy above it has mpiexec's address
// and the process group on its command line.
static void mix_hydra_proxy(pid_t pid, struct launch *launch) {
    struct proc_stat stat;
    while (pid > 1 && proc_stat(pid, &stat) && strcmp(stat.name, "hydra_pmi_proxy") != 0)
        pid = stat.parent;
    char line[4096];
    ssize_t length = file_peek(proc_path(pid, "cmdline").text, line, sizeof line);
    for (const char *word = line, *previous = ""; word < line + length;
         previous = word, word += strlen(word) + 1)
        if (text_among(previous, "--control-port --pgid"))
            mix_text(launch, word);
}

static const struct launcher_row launchers[LAUNCHER_COUNT] = {
    [LAUNCHER_NONE] =
        {
            .name = "none",
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
    [LAUNCHER_OPEN_MPI_4] =
        {
            .name = "open-mpi-4",
            .programs = "mpirun* mpiexec* orterun oshrun",
            .daemons = "orted mpirun* mpiexec* orterun oshrun",
            .variables =
                {
                    .rank = "OMPI_COMM_WORLD_RANK",
                    .size = "OMPI_COMM_WORLD_SIZE",
                    .required = "OMPI_MCA_orte_hnp_uri",
                    // The namespace repeats when mpirun's host and pid do, so it is not enough.
                    .key = {"PMIX_NAMESPACE", "OMPI_MCA_orte_hnp_uri", LAUNCH_VARIABLE},
                    .host_count = "OMPI_MCA_orte_num_nodes",
                },
            .injection = {"OMPI_MCA_orte_fork_agent", "OMPI_"},
            // Its daemon crashes if a PMIx tool connects.
            .discovery = {RANKS_FROM_MPIR_TABLE, "libopen-rte*"},
            // It does not mind an extra PMIx client, nor one that just goes away.
            .traits = {.pmix = USE_PMIX_ALWAYS},
        },
    [LAUNCHER_OPEN_MPI_5] =
        {
            .name = "open-mpi-5",
            .programs = "mpirun* mpiexec* prterun prun oshrun",
            .daemons = "prted prte mpirun* mpiexec* prterun oshrun",
            .variables =
                {
                    .rank = "OMPI_COMM_WORLD_RANK",
                    .size = "OMPI_COMM_WORLD_SIZE",
                    // The second is unset here, but leaving it out would change the job's id.
                    .key = {"PMIX_NAMESPACE", "OMPI_MCA_orte_hnp_uri", LAUNCH_VARIABLE},
                    .host_count = "OMPI_MCA_num_nodes",
                },
            .injection = {"PRTE_MCA_odls_base_exec_agent", "OMPI_"},
            .discovery = {RANKS_FROM_PMIX_TOOL, "libprrte*"},
            // It may print a warning at the end of a job that had an extra PMIx client, which only
            // a large job is worth.
            .traits = {.pmix = USE_PMIX_IN_LARGE_JOBS, .pmix_needs_finalize = true},
        },
    [LAUNCHER_HYDRA] =
        {
            .name = "hydra",
            .programs = "mpirun* mpiexec*",
            .daemons = "hydra_pmi_proxy mpirun* mpiexec*",
            // Slurm and Flux set PMI_RANK too, but no local rank of this name.
            .variables = {.rank = "PMI_RANK",
                          .size = "PMI_SIZE",
                          .required_number = "MPI_LOCALRANKID"},
            .extend_key = mix_hydra_proxy,
            .discovery = {.source = RANKS_FROM_TCP_PEERS},
            // It has no PMIx server. One that a rank's environment names is an outer launcher's.
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true, .kills_at_once = true},
        },
    [LAUNCHER_SLURM] =
        {
            .name = "slurm",
            .programs = "srun",
            .daemons = "slurmstepd",
            .variables =
                {
                    .rank = "SLURM_PROCID",
                    .size = "SLURM_STEP_NUM_TASKS",
                    // Batch and interactive steps, which have no ranks, have ids near 2^32.
                    .required_number = "SLURM_STEP_ID",
                    .key = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_SRUN_COMM_PORT"},
                    .host_index = "SLURM_NODEID",
                    .host_count = "SLURM_STEP_NUM_NODES",
                    .step = "SLURM_STEP_ID",
                },
            .discovery = {.source = RANKS_FROM_SCHEDULER},
            // It kills a step whose PMIx client dies, a risk to take only with a job that is lost.
            // With proctrack/cgroup, its default, it kills all that is left of a step on a host.
            .traits = {.pmix = USE_PMIX_FOR_FAILURES,
                       .pmix_needs_finalize = true,
                       .kills_agents = true},
        },
};

// How a scheduler shows in a rank's environment and among the processes.
struct scheduler_row {
    const char
        *submitters; // the programs that ask for a job and run a command in it, for text_among
    // Writes the name of the job that the environment is in, as the scheduler lists it, or returns
    // false. The name must be safe in a file name, and have no dot.
    bool (*name_job)(char *const *environment, char *name, size_t size);
};

// In an array, SLURM_JOB_ID is not the id that squeue shows.
static bool name_slurm_job(char *const *environment, char *name, size_t size) {
    uint64_t job, task;
    if (text_number(environment_get(environment, "SLURM_ARRAY_JOB_ID"), UINT32_MAX, &job) &&
        text_number(environment_get(environment, "SLURM_ARRAY_TASK_ID"), UINT32_MAX, &task))
        return snprintf(name, size, "%u_%u", (unsigned)job, (unsigned)task) > 0;
    return text_number(environment_get(environment, "SLURM_JOB_ID"), UINT32_MAX, &job) &&
           snprintf(name, size, "%u", (unsigned)job) > 0;
}

static const struct scheduler_row schedulers[SCHEDULER_COUNT] = {
    [SCHEDULER_SLURM] = {.submitters = "sbatch salloc", .name_job = name_slurm_job},
};

const struct launcher_traits *launcher_traits(enum launcher launcher) {
    return &launchers[launcher].traits;
}

const struct launcher_injection *launcher_injection(enum launcher launcher) {
    return &launchers[launcher].injection;
}

const struct launcher_discovery *launcher_discovery(enum launcher launcher) {
    return &launchers[launcher].discovery;
}

bool launcher_starts_steps(enum launcher launcher) {
    return launchers[launcher].discovery.source == RANKS_FROM_SCHEDULER;
}

const char *launcher_name(enum launcher launcher) {
    return launchers[launcher].name;
}

bool launcher_parse(const char *name, enum launcher *launcher) {
    for (enum launcher each = 0; each < LAUNCHER_COUNT; each++)
        if (text_order(name, launchers[each].name) == 0) {
            *launcher = each;
            return true;
        }
    return false;
}

// The first launcher that has a program of this name.
static enum launcher launcher_of_program(const char *name) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++)
        if (text_among(name, launchers[each].programs))
            return each;
    return LAUNCHER_NONE;
}

bool launch_is_launcher(const char *name) {
    return launcher_of_program(name) != LAUNCHER_NONE;
}

bool launch_is_step_launcher(const char *name) {
    return launcher_starts_steps(launcher_of_program(name));
}

bool launch_is_daemon(const char *name) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++)
        if (text_among(name, launchers[each].daemons))
            return true;
    return false;
}

bool launch_is_wrapper(const char *name) {
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (text_among(name, schedulers[each].submitters))
            return true;
    return text_among(name, "sh bash dash zsh ksh csh tcsh fish env time timeout nice nohup stdbuf "
                            "setsid xargs make taskset numactl chrt ionice setarch hwloc-bind "
                            "nsenter unshare setpriv ssh rsh strace ltrace perf gdb "
                            "valgrind* atp-run atp-agent atp-dump atp-gdb atpview");
}

static bool read_number(char *const *environment, const char *name, uint32_t *number) {
    uint64_t value;
    if (!name || !text_number(environment_get(environment, name), RANK_LIMIT, &value))
        return false;
    *number = value;
    return true;
}

static bool has_marks_of(const struct launcher_row *row, char *const *environment) {
    const char *required = row->variables.required, *number = row->variables.required_number;
    uint32_t ignored;
    return (!required || environment_get(environment, required)) &&
           (!number || read_number(environment, number, &ignored));
}

// Sets the launcher, rank and size.
static void find_launcher(char *const *environment, struct launch *launch) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const struct launcher_row *row = &launchers[each];
        uint32_t rank, size;
        if (has_marks_of(row, environment) &&
            read_number(environment, row->variables.rank, &rank) &&
            read_number(environment, row->variables.size, &size) && rank < size) {
            *launch = (struct launch){.launcher = each, .rank = rank, .size = size};
            return;
        }
    }
    *launch = (struct launch){.launcher = LAUNCHER_NONE, .size = 1};
}

static void read_hosts(char *const *environment, struct launch *launch) {
    const struct launcher_row *row = &launchers[launch->launcher];
    read_number(environment, row->variables.host_count, &launch->stated_hosts);
    if (read_number(environment, row->variables.host_index, &launch->host_index))
        launch->host_count = launch->stated_hosts;
}

static void make_key(char *const *environment, pid_t pid, struct launch *launch) {
    const struct launcher_row *row = &launchers[launch->launcher];
    for (size_t i = 0; i < KEY_VARIABLE_LIMIT && row->variables.key[i]; i++)
        mix_text(launch, environment_get(environment, row->variables.key[i]));
    if (row->extend_key)
        row->extend_key(pid, launch);
    // A step of one task may be a shell in which many programs run.
    struct proc_stat stat;
    if (launch->size == 1 && proc_stat(pid, &stat)) {
        mix_text(launch, proc_host_name());
        launch->key = hash_mix(hash_mix(launch->key, pid), stat.start);
    }
}

static void find_scheduler(char *const *environment, struct launch *launch) {
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (schedulers[each].name_job(environment, launch->scheduler_job,
                                      sizeof launch->scheduler_job)) {
            launch->scheduler = each;
            return;
        }
}

// "4711.0" for a step, "4711.m123456" for another launch in that job, and else "123456".
static void make_id(char *const *environment, struct launch *launch) {
    uint32_t step;
    unsigned six_digits = 100000 + launch->key % 900000;
    if (read_number(environment, launchers[launch->launcher].variables.step, &step))
        snprintf(launch->id, sizeof launch->id, "%s.%u", launch->scheduler_job, step);
    else if (launch->scheduler != SCHEDULER_NONE)
        snprintf(launch->id, sizeof launch->id, "%s.m%u", launch->scheduler_job, six_digits);
    else
        snprintf(launch->id, sizeof launch->id, "%u", six_digits);
}

void launch_identify(char *const *environment, pid_t pid, struct launch *launch) {
    find_launcher(environment, launch);
    read_hosts(environment, launch);
    launch->has_pmix = environment_get(environment, "PMIX_NAMESPACE");
    make_key(environment, pid, launch);
    find_scheduler(environment, launch);
    make_id(environment, launch);
}

struct short_string launch_scheduler_job(const char *id) {
    const char *dot = id ? strchr(id, '.') : NULL;
    return dot ? short_format("%.*s", (int)(dot - id), id) : (struct short_string){""};
}

struct launch_origin launch_origin(const char *value) {
    struct launch_origin origin = {0};
    const char *colon = value ? strchr(value, ':') : NULL;
    long pid = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (pid > 0 && pid <= INT32_MAX) {
        snprintf(origin.host, sizeof origin.host, "%.*s", (int)(colon - value), value);
        origin.pid = (pid_t)pid;
    }
    return origin;
}
