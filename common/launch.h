// The launchers and schedulers that ATP knows, and which job and rank a process belongs to, told
// from what they left in its environment. Nothing here allocates, so that it can run inside a rank.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/clock.h"
#include "common/text.h"

// A rank inherits the variables of every launcher above it, and belongs to the first in this order
// that matches. So the inner ones come first: mpirun runs inside Slurm, but not the other way
// round.
enum launcher {
    LAUNCHER_NONE,
    LAUNCHER_TORCHRUN, // Accelerate runs it too
    LAUNCHER_DEEPSPEED,
    LAUNCHER_OPEN_MPI_4,
    LAUNCHER_OPEN_MPI_5,
    LAUNCHER_INTEL_MPI,
    LAUNCHER_HYDRA,
    LAUNCHER_FLUX,
    LAUNCHER_SLURM,
    LAUNCHER_PALS, // Slurm and Flux set its variables too, for Cray's MPI
    // Launchers that ATP does not know, by what gives the rank.
    LAUNCHER_OTHER_PMI,
    LAUNCHER_OTHER_PMIX,
    LAUNCHER_OTHER_TORCH, // RANK and WORLD_SIZE, which job scripts set too, and not always rightly
    LAUNCHER_OTHER,       // only MPI does
    LAUNCHER_COUNT
};
#define FIRST_LAUNCHER (LAUNCHER_NONE + 1)

// Again the inner ones come first. What needs their commands is in gather/launcher/scheduler.h.
enum scheduler {
    SCHEDULER_NONE,
    SCHEDULER_SLURM,
    SCHEDULER_PBS,
    SCHEDULER_GRID_ENGINE,
    SCHEDULER_COUNT
};
#define FIRST_SCHEDULER (SCHEDULER_NONE + 1)

// When agents should talk through the launcher's PMIx server rather than a shared directory.
enum pmix_use { USE_PMIX_NEVER, USE_PMIX_FOR_FAILURES, USE_PMIX_IN_LARGE_JOBS, USE_PMIX_ALWAYS };

struct launcher_traits {
    enum pmix_use pmix;
    bool pmix_needs_finalize; // an extra PMIx client must call PMIx_Finalize before it exits
    bool kills_agents;        // a host's agent may be killed as soon as its last rank has ended
    bool kills_at_once;       // the other ranks are killed within moments of a failure
    bool starts_workers;      // its ranks do not use MPI, and each must exit with 0
    bool restarts_ranks;      // it may stop all ranks and start them again, as the same job
};
const struct launcher_traits *launcher_traits(enum launcher launcher);

// How ATP gets into the ranks. Both are NULL if the launcher passes its environment on to them.
struct launcher_injection {
    const char *wrapper_variable; // names a command through which each rank is started
    const char *forwarded_prefix; // variables with this prefix do reach the ranks
    const char *daemon_variable;  // reaches spawned ranks too, through a shell; may be NULL
};
const struct launcher_injection *launcher_injection(enum launcher launcher);

// How the ranks of a job that runs without ATP are found.
enum rank_source {
    RANKS_FROM_TCP_PEERS,   // the hosts connected to the launcher; also if a table cannot be read
    RANKS_FROM_MPIR_TABLE,  // the table for debuggers in the launcher's memory
    RANKS_FROM_PMIX_TOOL,   // the launcher's answer to a PMIx tool
    RANKS_FROM_SCHEDULER,   // the launch is a step, whose hosts the scheduler knows
    RANKS_FROM_STORE_PEERS, // the hosts connected to torch.distributed's store
    RANK_SOURCE_COUNT
};
struct launcher_discovery {
    enum rank_source source;
    const char *library; // for a table: a library that only this launcher loads, for text_among
};
const struct launcher_discovery *launcher_discovery(enum launcher launcher);
// Whether it is a scheduler's own launcher, as srun is.
bool launcher_starts_steps(enum launcher launcher);

// A stable name for messages between processes, such as "open-mpi-5".
const char *launcher_name(enum launcher launcher);
bool launcher_parse(const char *name, enum launcher *launcher);

enum { RANK_LIMIT = 1 << 24 }; // every rank is below this

// How sure it is that the processes with one key are one whole job.
enum launch_tie {
    TIE_CERTAIN,
    TIE_INFERRED,  // the key is made of what probably names the job on all its hosts
    TIE_HOST_ONLY, // the key names the process that started the ranks of this host
    TIE_NONE,      // the size is only a lower bound, and the key is the process's own
};

struct launch {
    enum launcher launcher;
    uint64_t key; // the same on all ranks of one launch, and on no others
    char id[48];  // what users call the job; safe in a file name
    enum scheduler scheduler;
    char scheduler_job[32]; // the batch job that it runs in, as the scheduler lists it; or empty
    uint32_t rank, size;
    uint32_t host_index, host_count; // the count is 0 unless the launcher numbers its hosts
    uint32_t stated_hosts;           // how many hosts there are; 0 if the launcher does not say
    bool has_pmix;                   // the rank was given a PMIx server
    bool is_spawned;                 // by MPI_Comm_spawn
    bool has_bare_srun;              // its srun has no ATP, and so will not tidy up
    bool is_contained;               // see container.h; only the rank and its agent know this
    enum launch_tie tie;
};

// Whether an agent may be killed as soon as its last rank has ended. Async-signal-safe.
static inline bool launch_kills_agents(const struct launch *launch) {
    return launch->is_contained || launcher_traits(launch->launcher)->kills_agents;
}

// Whether rank 0 must stay after MPI_Finalize until its agent has removed the job's directory,
// since the agent is killed along with it and nobody else would. Async-signal-safe.
static inline bool launch_awaits_tidying(const struct launch *launch) {
    return launch->is_contained || launch->has_bare_srun;
}

// A process without a launcher is rank 0 of a job of its own.
void launch_identify(char *const *environment, pid_t pid, struct launch *launch);
// The same for a process whose rank and size MPI has given. Launchers whose variables say otherwise
// are passed over: they have started something further up.
void launch_identify_as(char *const *environment, pid_t pid, uint32_t rank, uint32_t size,
                        struct launch *launch);
// The name that the user gave the scheduler's job, or NULL.
const char *launch_job_title(char *const *environment);
// The scheduler's job within a launch's id, which may be NULL: "4711" of "4711.0". Else "".
struct short_string launch_scheduler_job(const char *id);
// Whether the launch goes by the id of a scheduler's step: it is one, or fills one.
bool launch_is_step(const struct launch *launch);

// The process that Slurm has itself started, at or above the one with this environment; or 0.
pid_t launch_task(char *const *environment);
// That task's step, as "JOB.STEP;". No name is the start of another.
struct short_string launch_step_name(char *const *environment);
#define BATCH_STEP "batch"

// Tests on a program's name, without its directory.
bool launch_is_launcher(const char *name);      // mpirun and its like
bool launch_is_step_launcher(const char *name); // among those, a scheduler's own
bool launch_is_daemon(const char *name);        // what starts ranks on a host; mpirun is both
bool launch_is_wrapper(const char *name);       // shells, and tools that only run another program
// Whether the process is Python, and runs a launcher such as torchrun.
bool launch_runs_script(pid_t pid);

// The launcher's daemon above a process, or 0.
pid_t launch_daemon_above(pid_t pid);

// Set by atp-run to "HOST:PID:NONCE" when it wraps a launcher or script.
#define LAUNCH_VARIABLE "ATP_LAUNCH"
// What such a value, which may be NULL, says. The pid is 0 if it says nothing.
struct launch_origin {
    char host[65];
    pid_t pid;
    nanos time; // by that host's wall clock
};
struct launch_origin launch_origin(const char *value);
// Set by libatp in srun, to a value that no other srun has. The key of its step shows that value.
#define SRUN_VARIABLE "ATP_SRUN"
bool launch_is_of_srun(uint64_t key, const char *value);
// Set by atp-run to its pid: the command that it runs is a rank even if it never uses MPI.
#define COMMAND_VARIABLE "ATP_COMMAND_PID"
// Set by atp-run in a stand-in for a rank's program, to why that cannot be loaded.
#define LOAD_ERROR_VARIABLE "ATP_LOAD_ERROR"
// Set by the user to tie the ranks of a launcher that ATP does not know into one job.
#define JOB_KEY_VARIABLE "ATP_JOB_KEY"
// For ASAN_OPTIONS. AddressSanitizer otherwise refuses to start behind a preloaded library.
#define ASAN_ALLOWS_PRELOAD "verify_asan_link_order=0"
// Set by a rank to its pid, which tells its children that they are not ranks.
#define RANK_VARIABLE "ATP_RANK_PID"
// Set by the ranks of a launcher of workers. Without it, a rank above a worker is really a
// launcher.
#define WORKER_VARIABLE "ATP_IN_WORKER"
