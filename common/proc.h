// What /proc says about a process or thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/clock.h"
#include "common/text.h"

struct proc_stat {
    char name[16];
    char state; // R, S, D, T, t, Z...
    pid_t parent;
    unsigned cpu;   // that it last ran on
    uint64_t start; // in ticks since boot; with the pid, it names a process for good
    uint64_t threads, size, rss_pages; // size: of the address space, in bytes
    int exit_status;                   // as from wait(), once the process is a zombie
};

// These allocate nothing.
bool proc_stat(pid_t pid, struct proc_stat *stat);
bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat);
// Whether the process that started at `start` still runs under this pid.
bool proc_is_running(pid_t pid, uint64_t start);

// How a process that has ended did so, as from wait(). False if that can no longer be seen: once
// its parent has reaped it, only a pidfd of Linux 6.15 or later tells. `pidfd` may be -1.
bool proc_exit_status(pid_t pid, uint64_t start, int pidfd, int *status);

// The wall clock at a process's `start`.
nanos proc_start_time(uint64_t start);

// The path /proc/PID/NAME.
struct short_string proc_path(pid_t pid, const char *name);
// The NUL-separated strings of "environ" or "cmdline" as a NULL-terminated vector, in one block
// that the caller frees. NULL if they cannot be read.
char **proc_strings(pid_t pid, const char *name);
// getenv for such a vector.
const char *environment_get(char *const *environment, const char *name);
// The number after "NAME:" in the text of a status file, or 0.
uint64_t proc_status_field(const char *status, const char *name, int base);
// The numbered entries of /proc or of a task directory, ending with 0. The caller frees them.
pid_t *proc_list(const char *directory);

// This host's name, without its domain.
const char *proc_host_name(void);

// A process's VmRSS and VmSize in bytes; with pid 0, the caller's. Allocates nothing.
bool proc_memory(pid_t pid, uint64_t *resident, uint64_t *size);

// kernel.yama.ptrace_scope, or 0 without Yama. From 2 on, only root can trace anything.
unsigned proc_yama_scope(void);

// How many CPUs the caller may run on.
size_t proc_usable_cpus(void);

// Whether this host has fewer threads that want to run than CPUs, apart from the caller.
bool proc_has_idle_cpu(void);
