// Which job and rank a process belongs to, told from what its launcher left in its environment.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// A rank inherits the variables of every launcher above it, and belongs to the first in this order
// that matches. So the inner ones come first: mpirun runs inside Slurm, but not the other way
// round.
enum launcher {
    LAUNCHER_NONE,
    LAUNCHER_OPEN_MPI_4,
    LAUNCHER_OPEN_MPI_5,
    LAUNCHER_HYDRA,
    LAUNCHER_SLURM,
    LAUNCHER_COUNT
};

// When agents should talk through the launcher's PMIx server rather than a shared directory.
enum pmix_use { USE_PMIX_NEVER, USE_PMIX_FOR_FAILURES, USE_PMIX_IN_LARGE_JOBS, USE_PMIX_ALWAYS };

struct launcher_traits {
    enum pmix_use pmix;
    bool pmix_needs_finalize; // an extra PMIx client must call PMIx_Finalize before it exits
    bool kills_at_once;       // the other ranks are killed within moments of a failure
};
const struct launcher_traits *launcher_traits(enum launcher launcher);

// A stable name for messages between processes, such as "open-mpi-5".
const char *launcher_name(enum launcher launcher);
bool launcher_parse(const char *name, enum launcher *launcher);

enum { RANK_LIMIT = 1 << 24 }; // every rank is below this

struct launch {
    enum launcher launcher;
    uint64_t key;      // the same on all ranks of one launch, and on no others
    char id[48];       // what users call the job; safe in a file name
    char slurm_id[32]; // the Slurm job that it runs in as squeue shows it, or empty
    uint32_t rank, size;
    uint32_t host_index, host_count; // the count is 0 unless the launcher numbers its hosts
    uint32_t stated_hosts;           // how many hosts there are; 0 if the launcher does not say
    bool has_pmix;                   // the rank was given a PMIx server
};

// A process without a launcher is rank 0 of a job of its own. Allocates nothing.
void launch_identify(char *const *environment, pid_t pid, struct launch *launch);

// Tests on a program's name, without its directory.
bool launch_is_launcher(const char *name); // mpirun and its like
bool launch_is_daemon(const char *name);   // what starts ranks on a host; mpirun is both
bool launch_is_wrapper(const char *name);  // shells, and tools that only run another program

// Set by atp-run to "HOST:PID:NONCE" when it wraps a launcher or script.
#define LAUNCH_VARIABLE "ATP_LAUNCH"
// What such a value, which may be NULL, says. The pid is 0 if it says nothing.
struct launch_origin {
    char host[65];
    pid_t pid;
};
struct launch_origin launch_origin(const char *value);
// Set by atp-run to its pid: the command that it runs is a rank even if it never uses MPI.
#define COMMAND_VARIABLE "ATP_COMMAND_PID"
// Set by a rank to its pid, which tells its children that they are not ranks.
#define RANK_VARIABLE "ATP_RANK_PID"
