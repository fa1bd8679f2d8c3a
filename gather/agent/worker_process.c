#include "gather/agent/worker_process.h"

#include <errno.h>
#include <sys/wait.h>

#include "common/duration.h"
#include "common/futex.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/host/job_stderr.h"
#include "gather/protocol/client_reply.h"
#include "gather/snapshot/fault_describe.h"
#include "signal-handler/shm/agent_protocol.h"

// A worker heeds an interruption between two steps. One that is writing a core is killed.
#define INTERRUPTION_GRACE SECOND

struct short_string describe_death(int status) {
    return WIFSIGNALED(status) ? short_format("died of %s", fault_signal_name(WTERMSIG(status)))
                               : short_format("exited with status %d", WEXITSTATUS(status));
}

struct short_string describe_failed_start(int cause) {
    return short_format("could not be started: %s",
                        cause == EAGAIN ? "no more processes are allowed; raise `ulimit -u`"
                                        : strerror(cause));
}

// Answers that the worker has taken off PMIx's socket are lost to the agent, which must ask again.
static void take_pmix_back(const struct work *work, bool ended_cleanly) {
    struct kvs_pmix *pmix = work->notifier->pmix;
    if (pmix)
        kvs_pmix_reset(pmix);
    if (pmix && !ended_cleanly && work->status->uses_pmix)
        kvs_pmix_abandon(pmix);
}

// Or the client would take the silence for lost agents, and read the ranks by itself.
static void tell_client_of_interruption(const struct work *work) {
    const struct request *request = &work->request;
    bool replies =
        request->relayed ? work->client >= 0 : local_ranks_has(work->ranks, request->collector);
    if (replies && request_type(request)->delivery == DELIVER_TO_CLIENT)
        reply_send_progress(
            (struct reply_path){work->client, &work->notifier->dir, request->number},
            REPLY_INTERRUPTED);
}

static bool finish(struct worker_process *worker) {
    if (worker->work.status->summary.interrupted) {
        log_line("request %u is interrupted", worker->work.request.number);
        tell_client_of_interruption(&worker->work);
    }
    worker->pid = 0;
    descriptor_release(&worker->work.client);
    return true;
}

// Other hosts' troubles show in the report as missing ranks, and a client's to the client.
static bool is_report_lost(const struct work *work) {
    bool is_responsible = work->sent_here || local_ranks_has(work->ranks, work->request.collector);
    return request_type(&work->request)->delivery == DELIVER_REPORT && is_responsible &&
           !work->status->published;
}

static bool give_up(struct worker_process *worker, const char *what) {
    const struct work *work = &worker->work;
    const struct local_rank *failing = local_ranks_failing(work->ranks);
    const struct rank_failure *failure = failing ? shm_failure(failing->target.shm) : NULL;
    struct short_string fact = {""};
    if (failure)
        fact =
            short_format("rank %u %s%s, but ", failing->target.rank,
                         failure->fault.signal ? "got " : fault_exit_reason(&failure->fault).text,
                         failure->fault.signal ? fault_signal_name(failure->fault.signal) : "");
    if (is_report_lost(work))
        job_stderr_say(work->ranks, "%shost %s cannot make its report: its worker process %s.",
                       fact.text, proc_host_name(), what);
    else
        log_line("the worker %s", what);
    return finish(worker);
}

static bool fork_worker(struct worker_process *worker) {
    struct work *work = &worker->work;
    *work->status = (struct worker_status){0};
    pid_t agent = getpid();
    worker->pid = fork();
    if (worker->pid == 0) {
        struct kvs_pmix *pmix = work->notifier->pmix;
        descriptors_close_others(pmix ? kvs_pmix_descriptor(pmix) : -1, work->client);
        log_set_role("worker");
        worker_run(work);
        work->status->is_done = job_dir_is_stalled();
        if (work->status->is_done && getppid() == agent)
            kill(agent, WAKE_SIGNAL);
        _exit(EXIT_SUCCESS);
    }
    return worker->pid < 0 && give_up(worker, describe_failed_start(errno).text);
}

bool worker_process_start(struct worker_process *worker, const struct request *request,
                          bool sent_here, int client) {
    struct work *work = &worker->work;
    work->request = *request;
    work->sent_here = sent_here;
    work->began = clock_now();
    worker->deadline = work->began + request->budget;
    work->client = client;
    work->relays_request = notify_connectivity(work->notifier).sharing != SHARING_YES;
    work->without_symbols = false;
    *work->status = (struct worker_status){0};
    if (request->route == ROUTE_PMIX)
        notify_prepare_pmix(work->notifier);
    else if (request_type(request)->part == PART_NONE)
        return finish(worker);
    if (request->route == ROUTE_PMIX && request_type(request)->setting == WHILE_RANK_WAITS)
        notify_connect_pmix_early(work->notifier);
    return fork_worker(worker);
}

bool worker_process_note_exit(struct worker_process *worker, int status) {
    struct work *work = &worker->work;
    take_pmix_back(work, status == 0);
    if (status == 0)
        return finish(worker);
    if (work->without_symbols || work->status->published)
        return give_up(
            worker,
            short_format("%s; set ATP_LOG=DIR for details", describe_death(status).text).text);
    log_line("the worker %s; trying once more, without symbols", describe_death(status).text);
    work->without_symbols = true;
    return fork_worker(worker);
}

void worker_process_interrupt(struct worker_process *worker) {
    futex_post(&worker->work.status->must_stop, true);
    worker->deadline = MIN(worker->deadline, clock_now() + INTERRUPTION_GRACE);
}

bool worker_process_is_interrupted(const struct worker_process *worker) {
    return worker->work.status->must_stop;
}

bool worker_process_check_deadline(struct worker_process *worker) {
    const struct work *work = &worker->work;
    if (worker->pid && work->status->is_done)
        return worker_process_note_exit(worker, 0);
    if (!worker->pid || clock_now() <= worker->deadline)
        return false;
    kill(worker->pid, SIGKILL);
    take_pmix_back(work, false);
    work->status->summary.interrupted = worker_process_is_interrupted(worker);
    if (work->status->summary.interrupted)
        return finish(worker);
    // A job that is being ended allows less time than the setting.
    bool would_help = work->request.budget >= work->settings->max_analysis_time;
    return give_up(worker, short_format("did not finish in %s; %slook for a file system that hangs",
                                        duration_format(work->request.budget).text,
                                        would_help ? "raise ATP_MAX_ANALYSIS_TIME, or " : "")
                               .text);
}
