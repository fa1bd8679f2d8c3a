#include "signal-handler/libatp/mpi/world.h"

#include "common/ancestry.h"
#include "common/container.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/proc.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/mpi/recording.h"
#include "signal-handler/libatp/state.h"

struct place {
    int rank, size;
};

// A communicator is an int or a pointer, and travels in a register either way.
static bool ask(const char *function, uintptr_t world, int *answer) {
    int (*call)(uintptr_t, int *) = mpi_module_function(mpi_started_library(), function);
    return call && call(world, answer) == 0;
}

static bool ask_place(struct place *place) {
    uintptr_t world = recording_world_handle();
    return world && ask("PMPI_Comm_rank", world, &place->rank) &&
           ask("PMPI_Comm_size", world, &place->size) && place->rank >= 0 &&
           place->rank < place->size && place->size <= RANK_LIMIT;
}

// Tasks that each have a world of their own, as under srun --mpi=none, are still one job to their
// launcher, and go by its numbers.
static bool launch_holds(struct place place) {
    const struct launch *launch = &rank.launch;
    bool agrees = launch->rank == (uint32_t)place.rank && launch->size == (uint32_t)place.size;
    return launch->tie != TIE_NONE && (agrees || place.size == 1);
}

static void move_to(struct place place) {
    agent_client_leave();
    launch_identify_as(environ, getpid(), place.rank, place.size, &rank.launch);
    container_identify(&rank.launch);
    log_line("MPI says that this is rank %d of %d, so the job is %s (launcher: %s)", place.rank,
             place.size, rank.launch.id, launcher_name(rank.launch.launcher));
    log_set_job(rank.launch.id);
    struct obstacle obstacle;
    if (!agent_client_join(&obstacle))
        warn_of_obstacle(&obstacle);
}

// No fewer than the ranks that this one's starter has started.
static uint32_t count_programs_beside(void) {
    pid_t starter = ancestry_find_starter(getpid()).pid;
    AUTO_FREE pid_t *pids = proc_list("/proc");
    uint32_t count = 0;
    struct proc_stat stat;
    for (pid_t *pid = pids; *pid; pid++)
        count += *pid != starter && proc_stat(*pid, &stat) && !launch_is_wrapper(stat.name) &&
                 ancestry_includes(*pid, starter);
    return count;
}

static void warn_if_untied(void) {
    const struct launch *launch = &rank.launch;
    if (launch->tie == TIE_HOST_ONLY && launch->rank == 0 && count_programs_beside() < launch->size)
        warn("ATP: this launcher does not say which processes are the ",
             log_number(launch->size).text,
             " ranks of one job, so reports will lack ranks, and a hang will not end the job. "
             "Give all ranks the same " JOB_KEY_VARIABLE ", a new one for each run.",
             NULL);
}

void world_confirm_rank(void) {
    int saved = errno;
    struct place place;
    if (ask_place(&place) && !launch_holds(place))
        move_to(place);
    warn_if_untied();
    errno = saved;
}
