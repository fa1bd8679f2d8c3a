#include "common/launch.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/ancestry.h"
#include "common/container.h"
#include "common/files.h"
#include "common/hash_index.h"
#include "common/proc.h"
#include "common/python_command.h"

enum { KEY_VARIABLE_LIMIT = 5, COMMAND_LINE_LIMIT = 4096, LOWEST_PORT = 1024 };

// How a launcher shows in a rank's environment and among the processes. Variables that a
// launcher does not have are NULL.
struct launcher_row {
    const char *name;
    const char *programs; // what users run, for text_among
    const char *daemons;  // what starts the ranks on a host, for text_among
    const char *scripts;  // Python scripts and modules that are this launcher; may be NULL
    struct {
        const char *rank, *size;
        bool may_lack_size;                  // MPI then gives it
        const char *required;                // must be set too
        const char *required_number;         // must be a number below RANK_LIMIT too
        const char *key[KEY_VARIABLE_LIMIT]; // together they tell one launch from all others
        const char *host_index, *host_count;
        const char *step; // the launch's number within the scheduler's job
    } variables;
    // For where no variables tell launches apart.
    void (*extend_key)(char *const *environment, pid_t rank, struct launch *launch);
    struct launcher_injection injection;
    struct launcher_discovery discovery;
    struct launcher_traits traits;
};

static void mix_text(struct launch *launch, const char *text) {
    launch->key = hash_mix(launch->key, text ? text_hash(text, strlen(text)) : 0);
}

// Containers that start together have the same pids and start times.
static void mix_process(struct launch *launch, pid_t pid, uint64_t start) {
    mix_text(launch, proc_host_name());
    launch->key = hash_mix(hash_mix(hash_mix(launch->key, container_mark()), pid), start);
}

// Mixes in the words of a process's command line that pass the test. Returns whether any did.
static bool mix_arguments(pid_t pid, bool (*test)(const char *previous, const char *word),
                          struct launch *launch) {
    char line[COMMAND_LINE_LIMIT];
    ssize_t length = file_peek(proc_path(pid, "cmdline").text, line, sizeof line);
    bool found = false;
    for (const char *word = line, *previous = ""; word < line + length;
         previous = word, word += strlen(word) + 1)
        if (test(previous, word)) {
            mix_text(launch, word);
            found = true;
        }
    return found;
}

// Mixes in the first of the variables, which end with NULL, that is set. Returns whether one is.
static bool mix_first(char *const *environment, const char *const *names, struct launch *launch) {
    for (; *names; names++) {
        const char *value = environment_get(environment, *names);
        if (value && *value) {
            mix_text(launch, value);
            return true;
        }
    }
    return false;
}

static const char *const users_key[] = {JOB_KEY_VARIABLE, NULL};
static const char *const common_job_names[] = {"PALS_APID", "PMI_JOBID", "PMIX_NAMESPACE", NULL};

// Intel MPI, and Hydra in MPICH 5, give a spawned job nothing of its own but its size.
static void mix_spawned_size(char *const *environment, pid_t pid, struct launch *launch) {
    if (!launch->is_spawned)
        return;
    launch->tie = TIE_INFERRED;
    launch->key = hash_mix(launch->key, launch->size);
}

static bool names_hydra_job(const char *previous, const char *word) {
    return text_among(previous, "--control-port --pgid");
}

static void mix_starter(pid_t pid, struct launch *launch);

// Hydra tells a rank nothing that names its job, but the proxy above it has mpiexec's address
// and the process group on its command line.
static void mix_hydra_proxy(char *const *environment, pid_t pid, struct launch *launch) {
    mix_spawned_size(environment, pid, launch);
    if (mix_arguments(ancestry_find_named(pid, "hydra_pmi_proxy"), names_hydra_job, launch))
        return;
    // A container hides the proxy, or another launcher imitates Hydra's variables.
    launch->tie = TIE_INFERRED;
    if (!mix_first(environment, users_key, launch) &&
        !mix_first(environment, common_job_names, launch))
        mix_starter(pid, launch);
}

static bool is_host_and_port(const char *previous, const char *word) {
    const char *colon = strrchr(word, ':');
    uint64_t port;
    return colon && colon > word && text_number(colon + 1, UINT16_MAX, &port) &&
           port >= LOWEST_PORT;
}

static bool has_known_launcher(char *const *environment);

// A daemon that was started for one job is mostly told its launcher's address, on every host alike.
static void mix_starter(pid_t pid, struct launch *launch) {
    struct starter starter = ancestry_find_starter(pid);
    if (starter.is_new && mix_arguments(starter.pid, is_host_and_port, launch))
        return;
    launch->tie = TIE_HOST_ONLY;
    mix_process(launch, starter.pid, starter.start);
}

// Inside a known launcher's job, the common names are that job's.
static void infer_key(char *const *environment, pid_t pid, struct launch *launch) {
    launch->tie = TIE_INFERRED;
    launch->key = hash_mix(launch->key, launch->size);
    if (!mix_first(environment, users_key, launch) &&
        (has_known_launcher(environment) || !mix_first(environment, common_job_names, launch)))
        mix_starter(pid, launch);
}

static bool fills_step(char *const *environment, const struct launch *launch);

// Not atp-run's mark, since each host has its own torchrun. Not the count of restarts either, which
// has only the failures that this host has seen.
static void mix_rendezvous(char *const *environment, pid_t pid, struct launch *launch) {
    const char *address = environment_get(environment, "MASTER_ADDR");
    mix_text(launch, address);
    mix_text(launch, environment_get(environment, "MASTER_PORT"));
    if (!address || text_among(address, "localhost* 127.* 0.0.0.0 ::1"))
        mix_text(launch, proc_host_name());
    if (fills_step(environment, launch)) {
        mix_text(launch, environment_get(environment, "SLURM_JOB_ID"));
        mix_text(launch, environment_get(environment, "SLURM_STEP_ID"));
    }
}

static const struct launcher_row launchers[LAUNCHER_COUNT] = {
    [LAUNCHER_NONE] =
        {
            .name = "none",
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
    [LAUNCHER_TORCHRUN] =
        {
            .name = "torchrun",
            .programs = "pt_elastic", // what it calls itself once it runs
            .daemons = "",
            .scripts = "torchrun torch.distributed.run torch.distributed.launch accelerate "
                       "accelerate-launch accelerate.commands.launch",
            .variables = {.rank = "RANK",
                          .size = "WORLD_SIZE",
                          .required = "TORCHELASTIC_RUN_ID",
                          .key = {"TORCHELASTIC_RUN_ID"},
                          .host_count = "GROUP_WORLD_SIZE"},
            .extend_key = mix_rendezvous,
            .discovery = {.source = RANKS_FROM_STORE_PEERS},
            // It is mostly a task of Slurm's or a container's first process, whose end is that of
            // all others.
            .traits = {.kills_agents = true, .starts_workers = true, .restarts_ranks = true},
        },
    [LAUNCHER_DEEPSPEED] =
        {
            .name = "deepspeed",
            .programs = "",
            .daemons = "",
            .scripts = "deepspeed ds deepspeed.launcher.launch",
            .variables = {.rank = "RANK",
                          .size = "WORLD_SIZE",
                          .required = "CROSS_RANK",
                          .required_number = "LOCAL_SIZE",
                          .host_count = "CROSS_SIZE"},
            .extend_key = mix_rendezvous,
            .discovery = {.source = RANKS_FROM_STORE_PEERS},
            .traits = {.kills_agents = true, .starts_workers = true},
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
            .injection = {"OMPI_MCA_orte_fork_agent", "OMPI_", "OMPI_MCA_atp_settings"},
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
            .injection = {"PRTE_MCA_odls_base_exec_agent", "OMPI_", NULL},
            .discovery = {RANKS_FROM_PMIX_TOOL, "libprrte*"},
            // It may print a warning at the end of a job that had an extra PMIx client, which only
            // a large job is worth.
            .traits = {.pmix = USE_PMIX_IN_LARGE_JOBS, .pmix_needs_finalize = true},
        },
    [LAUNCHER_INTEL_MPI] =
        {
            .name = "intel-mpi",
            .programs = "mpirun* mpiexec*",
            .daemons = "hydra_pmi_proxy hydra_bstrap_pr* mpirun* mpiexec*",
            .variables = {.rank = "PMI_RANK",
                          .size = "PMI_SIZE",
                          .required = "I_MPI_HYDRA_UUID",
                          .required_number = "MPI_LOCALRANKID",
                          .key = {"I_MPI_HYDRA_UUID"}},
            .extend_key = mix_spawned_size,
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true, .kills_at_once = true},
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
    [LAUNCHER_FLUX] =
        {
            .name = "flux",
            .programs = "",
            .daemons = "flux-shell",
            .variables =
                {
                    .rank = "FLUX_TASK_RANK",
                    .size = "FLUX_JOB_SIZE",
                    .required = "FLUX_JOB_ID",
                    // An id is unique only in its instance, which may itself be a job.
                    .key = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH", "SLURM_JOB_ID", LAUNCH_VARIABLE},
                    .host_count = "FLUX_JOB_NNODES",
                },
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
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
                    // Not srun's port: it has one per 48 hosts, and per heterogeneous component.
                    .key = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT",
                            "SLURM_CLUSTER_NAME", LAUNCH_VARIABLE},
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
    [LAUNCHER_PALS] =
        {
            .name = "pals",
            .programs = "mpiexec* aprun",
            .daemons = "palsd",
            .variables = {.rank = "PALS_RANKID",
                          .size = "PMI_SIZE", // not set when it serves PMIx
                          .may_lack_size = true,
                          .required = "PALS_APID",
                          .key = {"PALS_APID"}},
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
    [LAUNCHER_OTHER_PMI] =
        {
            .name = "other-pmi",
            .programs = "",
            .daemons = "",
            .variables = {.rank = "PMI_RANK", .size = "PMI_SIZE"},
            .extend_key = infer_key,
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
    [LAUNCHER_OTHER_PMIX] =
        {
            .name = "other-pmix",
            .programs = "",
            .daemons = "",
            .variables = {.rank = "PMIX_RANK", .may_lack_size = true},
            .extend_key = infer_key,
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
    [LAUNCHER_OTHER_TORCH] =
        {
            .name = "other-torch",
            .programs = "",
            .daemons = "",
            .variables = {.rank = "RANK", .size = "WORLD_SIZE", .required = "MASTER_PORT"},
            .extend_key = mix_rendezvous,
            .discovery = {.source = RANKS_FROM_STORE_PEERS},
        },
    [LAUNCHER_OTHER] =
        {
            .name = "other",
            .programs = "",
            .daemons = "",
            .extend_key = infer_key,
            .traits = {.pmix = USE_PMIX_NEVER, .pmix_needs_finalize = true},
        },
};

// How a scheduler shows in a rank's environment and among the processes.
struct scheduler_row {
    const char *submitters; // the programs that run a command in a job, for text_among
    // Writes the name of the job that the environment is in, as the scheduler lists it, or returns
    // false. The name must be safe in a file name, and have no dot.
    bool (*name_job)(char *const *environment, char *name, size_t size);
    // Every rank is sure to have those variables, so the name can be part of the launch's id.
    // Elsewhere ranks are often started by ssh, and have them only on the first host.
    bool reaches_all_ranks;
    const char *title_variable; // holds the name that the user gave the job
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

// "4711.server", or in an array "4711[3].server".
static bool name_pbs_job(char *const *environment, char *name, size_t size) {
    const char *id = environment_get(environment, "PBS_JOBID");
    int length = id ? (int)strcspn(id, ".") : 0;
    return length && strspn(id, "0123456789[]") == (size_t)length &&
           snprintf(name, size, "%.*s", length, id) > 0;
}

// Other programs have a JOB_ID too.
static bool name_grid_engine_job(char *const *environment, char *name, size_t size) {
    uint64_t job, task;
    if (!environment_get(environment, "SGE_JOB_SPOOL_DIR") ||
        !text_number(environment_get(environment, "JOB_ID"), UINT32_MAX, &job))
        return false;
    if (text_number(environment_get(environment, "SGE_TASK_ID"), UINT32_MAX, &task))
        return snprintf(name, size, "%u_%u", (unsigned)job, (unsigned)task) > 0;
    return snprintf(name, size, "%u", (unsigned)job) > 0;
}

static const struct scheduler_row schedulers[SCHEDULER_COUNT] = {
    [SCHEDULER_SLURM] = {.submitters = "sbatch salloc",
                         .name_job = name_slurm_job,
                         .title_variable = "SLURM_JOB_NAME",
                         .reaches_all_ranks = true},
    [SCHEDULER_PBS] = {.submitters = "qsub pbs_tmrsh",
                       .name_job = name_pbs_job,
                       .title_variable = "PBS_JOBNAME"},
    [SCHEDULER_GRID_ENGINE] = {.submitters = "qsub qrsh qsh",
                               .name_job = name_grid_engine_job,
                               .title_variable = "JOB_NAME"},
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
    return container_is_runtime(name) ||
           text_among(name, "sh bash dash zsh ksh csh tcsh fish env time timeout nice nohup stdbuf "
                            "setsid xargs make taskset numactl chrt ionice setarch hwloc-bind "
                            "nsenter unshare setpriv ssh rsh strace ltrace perf gdb "
                            "valgrind* atp-run atp-apptainer atp-agent atp-dump atp-gdb atpview");
}

bool launch_runs_script(pid_t pid) {
    char line[COMMAND_LINE_LIMIT];
    ssize_t length = file_peek(proc_path(pid, "cmdline").text, line, sizeof line);
    while (length > 0 && line[length - 1]) // a long line is cut off within a word
        length--;
    const char *target = length > 0 ? python_command_target(line, length) : NULL;
    for (enum launcher each = FIRST_LAUNCHER; target && each < LAUNCHER_COUNT; each++)
        if (launchers[each].scripts && text_among(text_basename(target), launchers[each].scripts))
            return true;
    return false;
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

// Sets the launcher, rank and size, if the environment has that launcher's variables.
static bool read_place(enum launcher launcher, char *const *environment, struct launch *launch) {
    const struct launcher_row *row = &launchers[launcher];
    *launch = (struct launch){.launcher = launcher};
    if (!has_marks_of(row, environment) ||
        !read_number(environment, row->variables.rank, &launch->rank))
        return false;
    if (!read_number(environment, row->variables.size, &launch->size) &&
        row->variables.may_lack_size) {
        launch->size = launch->rank + 1;
        launch->tie = TIE_NONE;
    }
    return launch->rank < launch->size && launch->size <= RANK_LIMIT;
}

static void find_launcher(char *const *environment, struct launch *launch) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++)
        if (read_place(each, environment, launch))
            return;
    *launch = (struct launch){.launcher = LAUNCHER_NONE, .size = 1};
}

static bool has_known_launcher(char *const *environment) {
    struct launch launch;
    find_launcher(environment, &launch);
    return launch.launcher != LAUNCHER_NONE && launch.launcher < LAUNCHER_OTHER_PMI;
}

// As in `srun torchrun`: each task of a step is the launcher of one of the job's hosts.
static bool fills_step(char *const *environment, const struct launch *launch) {
    struct launch step;
    return launchers[launch->launcher].traits.starts_workers &&
           read_place(LAUNCHER_SLURM, environment, &step) && step.size == launch->stated_hosts;
}

static enum launcher launcher_that_agrees(char *const *environment, uint32_t rank, uint32_t size) {
    struct launch stated;
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++)
        if (read_place(each, environment, &stated) && stated.rank == rank &&
            (stated.size == size || stated.tie == TIE_NONE))
            return each;
    return size > 1 ? LAUNCHER_OTHER : LAUNCHER_NONE;
}

static void read_hosts(char *const *environment, struct launch *launch) {
    const struct launcher_row *row = &launchers[launch->launcher];
    read_number(environment, row->variables.host_count, &launch->stated_hosts);
    if (read_number(environment, row->variables.host_index, &launch->host_index))
        launch->host_count = launch->stated_hosts;
}

// srun is not told its step's number in a way that libatp can see, so it knows the step by the
// upper half of the key.
static uint64_t key_of_srun(uint64_t key, const char *value) {
    uint64_t half = UINT32_MAX;
    return (hash_mix(0, text_hash(value, strlen(value))) & ~half) | (key & half);
}

bool launch_is_of_srun(uint64_t key, const char *value) {
    return value && key_of_srun(key, value) == key;
}

static void make_key(char *const *environment, pid_t pid, struct launch *launch) {
    const struct launcher_row *row = &launchers[launch->launcher];
    for (size_t i = 0; i < KEY_VARIABLE_LIMIT && row->variables.key[i]; i++)
        mix_text(launch, environment_get(environment, row->variables.key[i]));
    // A step of one task may be a shell in which many programs run.
    bool is_alone = launch->size == 1 || launch->tie == TIE_NONE;
    if (row->extend_key && !is_alone)
        row->extend_key(environment, pid, launch);
    struct proc_stat stat;
    if (is_alone && proc_stat(pid, &stat))
        mix_process(launch, pid, stat.start);
    if (launch->tie == TIE_NONE) // not the key that it will have once its size is known to be 1
        launch->key = hash_mix(launch->key, TIE_NONE);
    const char *srun = environment_get(environment, SRUN_VARIABLE);
    if (srun && launcher_starts_steps(launch->launcher))
        launch->key = key_of_srun(launch->key, srun);
}

static void find_scheduler(char *const *environment, struct launch *launch) {
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (schedulers[each].name_job(environment, launch->scheduler_job,
                                      sizeof launch->scheduler_job)) {
            launch->scheduler = each;
            return;
        }
}

const char *launch_job_title(char *const *environment) {
    struct launch launch = {0};
    find_scheduler(environment, &launch);
    const char *variable = schedulers[launch.scheduler].title_variable;
    return variable ? environment_get(environment, variable) : NULL;
}

// "4711.0" for a step, "4711.m123456" for another launch in that job, and else "123456". The hosts
// of a PyTorch job may be in different jobs of the scheduler's, or in none.
static void make_id(char *const *environment, struct launch *launch) {
    uint32_t step;
    unsigned six_digits = 100000 + launch->key % 900000;
    enum launcher owner = fills_step(environment, launch) ? LAUNCHER_SLURM : launch->launcher;
    if (read_number(environment, launchers[owner].variables.step, &step))
        snprintf(launch->id, sizeof launch->id, "%s.%u", launch->scheduler_job, step);
    else if (schedulers[launch->scheduler].reaches_all_ranks &&
             launchers[owner].discovery.source != RANKS_FROM_STORE_PEERS)
        snprintf(launch->id, sizeof launch->id, "%s.m%u", launch->scheduler_job, six_digits);
    else
        snprintf(launch->id, sizeof launch->id, "%u", six_digits);
}

static void identify_job(char *const *environment, pid_t pid, struct launch *launch) {
    read_hosts(environment, launch);
    launch->has_pmix = environment_get(environment, "PMIX_NAMESPACE");
    launch->is_spawned = environment_get(environment, "OMPI_PARENT_PORT") ||
                         text_order(environment_get(environment, "PMI_SPAWNED"), "1") == 0;
    launch->has_bare_srun =
        launcher_starts_steps(launch->launcher) && !environment_get(environment, SRUN_VARIABLE);
    make_key(environment, pid, launch);
    find_scheduler(environment, launch);
    make_id(environment, launch);
}

void launch_identify(char *const *environment, pid_t pid, struct launch *launch) {
    find_launcher(environment, launch);
    identify_job(environment, pid, launch);
}

void launch_identify_as(char *const *environment, pid_t pid, uint32_t rank, uint32_t size,
                        struct launch *launch) {
    *launch = (struct launch){
        .launcher = launcher_that_agrees(environment, rank, size), .rank = rank, .size = size};
    identify_job(environment, pid, launch);
}

struct short_string launch_scheduler_job(const char *id) {
    const char *dot = id ? strchr(id, '.') : NULL;
    return dot ? short_format("%.*s", (int)(dot - id), id) : (struct short_string){""};
}

bool launch_is_step(const struct launch *launch) {
    const char *dot = strchr(launch->id, '.');
    return dot && isdigit((unsigned char)dot[1]);
}

pid_t launch_task(char *const *environment) {
    uint64_t pid;
    bool is_known = text_number(environment_get(environment, "SLURM_TASK_PID"), INT32_MAX, &pid);
    return is_known ? (pid_t)pid : 0;
}

struct short_string launch_step_name(char *const *environment) {
    const char *job = environment_get(environment, "SLURM_JOB_ID");
    uint32_t step;
    bool is_numbered = read_number(environment, launchers[LAUNCHER_SLURM].variables.step, &step);
    return short_format("%.20s.%s;", job ? job : "",
                        is_numbered ? short_format("%u", step).text : BATCH_STEP);
}

struct launch_origin launch_origin(const char *value) {
    struct launch_origin origin = {0};
    const char *colon = value ? strchr(value, ':') : NULL;
    char *rest = NULL;
    long pid = colon ? strtol(colon + 1, &rest, 10) : 0;
    if (pid > 0 && pid <= INT32_MAX) {
        snprintf(origin.host, sizeof origin.host, "%.*s", (int)(colon - value), value);
        origin.pid = (pid_t)pid;
        origin.time = *rest == ':' ? strtoll(rest + 1, NULL, 16) : 0;
    }
    return origin;
}

pid_t launch_daemon_above(pid_t pid) {
    struct proc_stat stat;
    for (; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (launch_is_daemon(stat.name))
            return pid;
    return 0;
}
