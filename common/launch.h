// Which job and rank a process belongs to, told from what its launcher left in its environment.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum launcher { LAUNCHER_NONE, LAUNCHER_OPEN_MPI, LAUNCHER_HYDRA, LAUNCHER_SLURM };

enum { RANK_LIMIT = 1 << 24 }; // every rank is below this

struct launch {
    enum launcher launcher;
    uint64_t key;      // the same on all ranks of one launch, and on no others
    char id[48];       // what users call the job; safe in a file name
    char slurm_id[32]; // the Slurm job that it runs in as squeue shows it, or empty
    uint32_t rank, size;
    uint32_t host_index, host_count; // the count is 0 if the launcher does not say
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
