#include "signal-handler/libatp/srun_exit.h"

#include <inttypes.h>

#include "common/proc.h"
#include "common/subprocess.h"
#include "signal-handler/libatp/link/agent_spawn.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/shm/agent_protocol.h"

// Tidying up takes a few milliseconds, unless the file server is slow. It then goes on by itself.
#define TIDYING_PATIENCE SECOND
#define END_POLL (MILLISECOND / 2)

static pid_t srun;

static void finish_step(int status, void *unused) {
    if (getpid() != srun)
        return;
    AUTO_FREE char *program = text_format("%s/" AGENT_PROGRAM, rank.private_dir);
    const char *words[] = {program, status ? STEP_FAILED_OPTION : STEP_ENDED_OPTION, NULL};
    struct subprocess_options options = {.input = STREAM_NULL,
                                         .output = STREAM_NULL,
                                         .errors = status ? STREAM_INHERITED : STREAM_NULL};
    struct subprocess agent;
    unsetenv("LD_PRELOAD");
    if (!subprocess_start(&agent, words, options, NULL))
        return;
    nanos deadline = clock_now() + (status ? rank.settings.max_analysis_time : TIDYING_PATIENCE);
    while (!subprocess_has_ended(&agent) && clock_now() < deadline)
        clock_pause(END_POLL);
    if (subprocess_has_ended(&agent))
        subprocess_finish(&agent);
    else if (status) // it holds srun's standard error
        kill(agent.pid, SIGKILL);
}

void srun_exit_prepare(void) {
    srun = getpid();
    setenv(SRUN_VARIABLE, short_format("%s:%d:%" PRIx64, proc_host_name(), srun, clock_wall()).text,
           true);
    on_exit(finish_step, NULL);
}
