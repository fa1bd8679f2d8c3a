// What the batch system says about the user's jobs. Without one, all answers are empty. Questions
// run the scheduler's own commands, and give up after some seconds unless a deadline is given.
#pragma once

#include "common/launch.h"
#include "common/subprocess.h"

// A step, which is a launch by the scheduler's own launcher, or else a whole job.
struct scheduler_entry {
    struct launch launch; // its ids, launcher and scheduler; for a step also its size
    const char *name;     // interned
    nanos started;        // wall clock
};
typedef ARRAY(struct scheduler_entry) scheduler_entry_list;

// The running steps, as "4711.0". A job whose ranks are not a step's tasks, as when mpirun runs
// in it, is listed whole, as "4711". The caller frees the items.
scheduler_entry_list scheduler_list(void);

// The id of the step that a launcher on this host has started, or "".
struct short_string scheduler_step_of(pid_t launcher);

// The hosts of `id`, which is the launch's step or its whole job, one to a line. The caller frees
// them.
char *scheduler_hosts(const struct launch *launch, const char *id);

// Ends the step or job that scheduler_list has called `launch->id`.
void scheduler_cancel(const struct launch *launch);

// When the job that this process runs in reaches its time limit, by the wall clock, if the
// environment says.
bool scheduler_stated_end_time(nanos *end);
// The scheduler's answer, which shows a later change too. May block until the deadline.
bool scheduler_end_time(const struct launch *launch, nanos deadline, nanos *end);

// The time by the clock that the scheduler holds its limits against. May block in the same way.
bool scheduler_clock(const struct launch *launch, nanos deadline, nanos *now);

// The scheduler's program for running a command on the hosts of `job`, or NULL.
const char *scheduler_shell(const char *job);
// If `line` runs such a program, adds the options that lead it to `host`, and returns true.
bool scheduler_add_shell_options(command_line *line, const char *job, const char *host,
                                 bool terminal);

// For a process of a step: the start of a command that runs a program once on each of the step's
// hosts. Empty if there is no such command.
command_line scheduler_on_step_hosts(const struct launch *launch);

// What each scheduler provides, in a file of its own; see the table in scheduler.c. The functions
// are those above.
struct scheduler_driver {
    const char *program; // is installed wherever the scheduler can be asked
    void (*list)(scheduler_entry_list *entries);
    struct short_string (*step_of)(pid_t launcher); // NULL if it has no launcher of its own
    char *(*hosts)(const char *id);
    void (*cancel)(const char *id);
    const char *end_time_variable;                      // holds seconds since 1970; may be NULL
    char *(*end_time)(const char *job, nanos deadline); // the same, in text that the caller frees
    bool (*clock)(const char *job, nanos deadline, nanos *now); // may be NULL
    const char *shell;                                          // NULL if hosts are reached by ssh
    command_line (*on_step_hosts)(const struct launch *launch); // NULL if it has no steps
    bool (*shell_can_enter)(const char *job);
    void (*add_shell_options)(command_line *line, const char *job, const char *host, bool terminal);
};
extern const struct scheduler_driver slurm_driver, grid_engine_driver;
