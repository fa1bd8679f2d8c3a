#include "gather/launcher/launcher_end.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "common/proc.h"
#include "common/syscalls.h"
#include "gather/launcher/rank_locations.h"
#include "gather/launcher/remote_shell.h"
#include "gather/protocol/unix_socket.h"

#define END_POLL (50 * MILLISECOND) // without pidfds

struct known_process process_older_than(pid_t pid, nanos time) {
    struct proc_stat stat;
    bool is_older = pid > 0 && proc_stat(pid, &stat) && proc_start_time(stat.start) <= time;
    return is_older ? (struct known_process){pid, stat.start} : (struct known_process){0};
}

static bool is_running(struct known_process process) {
    return process.pid && proc_is_running(process.pid, process.start);
}

// The pidfd is opened first, so that it is of the process that was checked.
void process_signal(struct known_process process, int signal) {
    AUTO_CLOSE int pidfd = process_watch(process.pid);
    if (!is_running(process))
        return;
    if (pidfd >= 0)
        syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
    else
        kill(process.pid, signal);
}

bool process_await_end(struct known_process process, nanos deadline) {
    AUTO_CLOSE int pidfd = process_watch(process.pid);
    while (is_running(process) && clock_now() < deadline)
        socket_is_readable(pidfd, pidfd < 0 ? clock_now() + END_POLL : deadline);
    return !is_running(process);
}

// Open MPI 5's launcher is its daemon's executable under another name.
bool process_is_launcher(struct known_process process, bool of_steps) {
    struct proc_stat stat;
    char path[PATH_MAX] = "";
    if (!is_running(process) || !proc_stat(process.pid, &stat) ||
        readlink(proc_path(process.pid, "exe").text, path, sizeof path - 1) < 0)
        return false;
    const char *program = text_basename(path);
    return launch_is_launcher(stat.name) && launch_is_step_launcher(stat.name) == of_steps &&
           (launch_is_launcher(program) || launch_is_daemon(program));
}

// A daemon that is no launcher's child serves from afar, or serves other jobs too.
static pid_t launcher_above(pid_t pid) {
    struct proc_stat stat;
    for (bool above_daemon = false; pid > 0 && proc_stat(pid, &stat); pid = stat.parent) {
        if (launch_is_launcher(stat.name))
            return pid;
        if (above_daemon)
            break;
        above_daemon = launch_is_daemon(stat.name);
    }
    return 0;
}

// atp-run may have become the srun of an outer step, but that listens on another port.
static pid_t launcher_of_step(void) {
    struct launch_origin origin = launch_origin(getenv(LAUNCH_VARIABLE));
    uint64_t port;
    bool is_ours = origin.pid && remote_is_here(origin.host) &&
                   text_number(getenv("SLURM_SRUN_COMM_PORT"), UINT16_MAX, &port) &&
                   tcp_listens_on(origin.pid, port);
    return is_ours ? origin.pid : 0;
}

struct known_process launcher_of_rank(const struct launch *launch, pid_t rank) {
    bool is_step = launcher_starts_steps(launch->launcher);
    struct proc_stat stat;
    if (launch->launcher == LAUNCHER_NONE || !proc_stat(rank, &stat))
        return (struct known_process){0};
    struct known_process found = process_older_than(
        is_step ? launcher_of_step() : launcher_above(stat.parent), clock_wall());
    return found.start <= stat.start && process_is_launcher(found, is_step)
               ? found
               : (struct known_process){0};
}
