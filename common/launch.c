#include "common/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/files.h"
#include "common/hash_index.h"
#include "common/proc.h"

bool launch_is_launcher(const char *name) {
    return text_among(name, "mpirun* mpiexec* orterun prterun prun oshrun srun");
}

bool launch_is_daemon(const char *name) {
    return text_among(name, "orted prted prte hydra_pmi_proxy slurmstepd mpirun* mpiexec* orterun "
                            "prterun oshrun");
}

bool launch_is_wrapper(const char *name) {
    return text_among(name, "sh bash dash zsh ksh csh tcsh fish env time timeout nice nohup stdbuf "
                            "setsid xargs make taskset numactl chrt ionice setarch hwloc-bind "
                            "nsenter unshare setpriv ssh rsh sbatch salloc strace ltrace perf gdb "
                            "valgrind* atp-run atp-agent atp-dump atp-gdb atpview");
}

static bool read_number(char *const *environment, const char *name, uint32_t *number) {
    uint64_t value;
    if (!text_number(environment_get(environment, name), RANK_LIMIT, &value))
        return false;
    *number = value;
    return true;
}

static bool read_place(char *const *environment, const char *rank, const char *size,
                       struct launch *launch) {
    return read_number(environment, rank, &launch->rank) &&
           read_number(environment, size, &launch->size) && launch->rank < launch->size;
}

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

static enum launcher find_launcher(char *const *environment, pid_t pid, struct launch *launch) {
    uint32_t ignored;
    // The innermost launcher counts, and mpirun runs inside Slurm but not the other way round.
    if (read_place(environment, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", launch)) {
        // The namespace repeats when mpirun's host and pid do, so add whatever else is there.
        mix_text(launch, environment_get(environment, "PMIX_NAMESPACE"));
        mix_text(launch, environment_get(environment, "OMPI_MCA_orte_hnp_uri"));
        mix_text(launch, environment_get(environment, LAUNCH_VARIABLE));
        return LAUNCHER_OPEN_MPI;
    }
    if (read_number(environment, "MPI_LOCALRANKID", &ignored) &&
        read_place(environment, "PMI_RANK", "PMI_SIZE", launch)) {
        mix_hydra_proxy(pid, launch);
        return LAUNCHER_HYDRA;
    }
    // Batch and interactive steps have ids near 2^32, which read_number refuses.
    if (read_number(environment, "SLURM_STEP_ID", &ignored) &&
        read_place(environment, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", launch)) {
        mix_text(launch, environment_get(environment, "SLURM_JOB_ID"));
        mix_text(launch, environment_get(environment, "SLURM_STEP_ID"));
        mix_text(launch, environment_get(environment, "SLURM_SRUN_COMM_PORT"));
        if (!read_number(environment, "SLURM_NODEID", &launch->host_index) ||
            !read_number(environment, "SLURM_STEP_NUM_NODES", &launch->host_count))
            launch->host_count = 0;
        return LAUNCHER_SLURM;
    }
    launch->rank = 0;
    launch->size = 1;
    return LAUNCHER_NONE;
}

static void name_job(char *const *environment, struct launch *launch) {
    uint64_t job, task, step;
    if (text_number(environment_get(environment, "SLURM_ARRAY_JOB_ID"), UINT32_MAX, &job) &&
        text_number(environment_get(environment, "SLURM_ARRAY_TASK_ID"), UINT32_MAX, &task))
        snprintf(launch->slurm_id, sizeof launch->slurm_id, "%u_%u", (unsigned)job, (unsigned)task);
    else if (text_number(environment_get(environment, "SLURM_JOB_ID"), UINT32_MAX, &job))
        snprintf(launch->slurm_id, sizeof launch->slurm_id, "%u", (unsigned)job);

    unsigned digits = 100000 + launch->key % 900000;
    if (launch->launcher == LAUNCHER_SLURM &&
        text_number(environment_get(environment, "SLURM_STEP_ID"), RANK_LIMIT, &step))
        snprintf(launch->id, sizeof launch->id, "%s.%u", launch->slurm_id, (unsigned)step);
    else if (launch->slurm_id[0])
        snprintf(launch->id, sizeof launch->id, "%s.m%u", launch->slurm_id, digits);
    else
        snprintf(launch->id, sizeof launch->id, "%u", digits);
}

void launch_identify(char *const *environment, pid_t pid, struct launch *launch) {
    *launch = (struct launch){0};
    launch->launcher = find_launcher(environment, pid, launch);
    // A step of one task may be a shell in which many programs run.
    struct proc_stat stat;
    if (launch->size == 1 && proc_stat(pid, &stat)) {
        mix_text(launch, proc_host_name());
        launch->key = hash_mix(hash_mix(launch->key, pid), stat.start);
    }
    name_job(environment, launch);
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
