// The ranks to debug: which ones, where they are, and at which frame to open each.
#pragma once

#include "debugger-glue/client/job.h"
#include "debugger-glue/gdb/frame_match.h"
#include "gather/launcher/remote_shell.h"

// Each rank takes a gdb of its own, and two descriptors here.
enum { TARGET_LIMIT = 256, DEFAULT_TARGETS = 16 };

struct debug_target {
    uint32_t rank;
    const char *host; // NULL if the report does not say; the numbers are 0 then
    pid_t pid, tid;
    uint64_t start;
    const struct failure *failure; // NULL if the rank has not failed
    struct frame_match match;
    char *core; // where its core would be, or NULL
    enum { ACCESS_NONE, ACCESS_LIVE, ACCESS_CORE_HERE, ACCESS_CORE_THERE } access;
    const char *probe_error; // why its host could not be asked, or NULL
};
typedef ARRAY(struct debug_target) target_list;

// For a node, one of its ranks. Otherwise the suspects and one rank of each distinct stack, up to
// DEFAULT_TARGETS. The caller releases the set.
rankset *targets_default_ranks(const struct debugged_job *job);

// Fails if a rank does not pass through the job's node. They start with ACCESS_NONE.
bool targets_make(target_list *targets, const struct debugged_job *job, const rankset *ranks,
                  struct error *error);
void target_release(struct debug_target *target);
void targets_release(target_list *targets);

// "n3, pid 2214" or "core /scratch/core.atp.4711.4", safe to print. The caller frees it.
char *target_describe(const struct debug_target *target);

// The command that runs atp-gdb-host with `arguments` on `host`. Empty for a bad host name.
command_line target_host_command(const struct debugged_job *job, const char *host, bool terminal,
                                 const command_line *arguments);
// Adds --option=value, unless `value` is NULL.
void target_add_option(command_line *line, const char *option, const char *value);
// The command that opens gdb on a target, with more `options` of `atp-gdb-host open`.
command_line target_open_command(const struct debugged_job *job, const struct debug_target *target,
                                 bool terminal, const command_line *options);

// Starts such a command with pipes to its input and from its output, which includes its errors.
// Ctrl-C does not reach it.
bool target_start_command(struct subprocess *child, const command_line *command,
                          struct error *error);
