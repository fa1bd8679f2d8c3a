#include "gather/agent/event_loop.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "common/duration.h"
#include "common/log.h"
#include "gather/agent/observe.h"
#include "gather/agent/server.h"
#include "gather/agent/worker_process.h"
#include "gather/host/job_stderr.h"
#include "gather/host/long_waits.h"
#include "gather/host/memory_monitor.h"
#include "gather/host/progress.h"
#include "gather/host/stuck_handler.h"
#include "gather/host/time_limit.h"
#include "gather/protocol/unix_socket.h"
#include "signal-handler/shm/agent_protocol.h"
#include "tree-merge/model/intern.h"

#define FIRST_RANK_TIME (5 * SECOND) // for any rank to join
// The ranks of a host start one after another, and the first may fail before the last has joined.
#define JOINING_TIME (300 * MILLISECOND)
// When all ranks here have vanished, another host may be about to say why.
#define EXPLANATION_TIME (500 * MILLISECOND)
#define QUICK_POLL (50 * MILLISECOND) // while something is expected soon
#define ONE_HOST_POLL SECOND          // only a remote atp-dump could then send a request

struct agent {
    struct settings settings;
    char *state_dir, *output_dir;
    int signals;
    struct server server;
    struct local_ranks ranks;
    struct notifier notifier; // is opened when the first rank has joined
    struct bell bell;
    struct lifeline lifeline;
    struct policy policy;
    struct worker_process worker;
    struct profiling profiling;
    struct time_limit time_limit;
    nanos started, next_poll, next_reading;
    nanos deserted_at; // when the last rank left; 0 while there is one
    uint32_t requests_finished;
    bool binaries_held;
};

static void announce_start_hold(const struct local_ranks *ranks, bool complete) {
    const char *id = ranks->launch.id;
    job_stderr_say(ranks,
                   "job %s is held before main%s.\nAttach with: atp-gdb %s   Let it run with: "
                   "atp-gdb --release %s",
                   id, complete ? "" : ", but not all hosts have answered", id, id);
}

static void act_on_rank(struct local_rank *rank, const struct actions *actions) {
    for (int event = 0; event < EVENT_COUNT; event++)
        if (actions->answers[event])
            shm_answer(rank->target.shm, event);
    if (actions->start_hold == START_HOLD_END)
        shm_end_start_hold(rank->target.shm);
    if (actions->forgets_lost_ranks && rank->vanished)
        rank->dealt_with = true;
}

// Tells the policy, and carries out all that it decides except the sending of a request.
static struct actions step(struct agent *agent, const struct policy_event *event) {
    struct local_ranks *ranks = &agent->ranks;
    enum job_phase before = agent->policy.job.phase;
    struct actions actions = policy_step(&agent->policy, event, clock_now());
    if (agent->policy.job.phase != before)
        log_line("the job is now %s", job_phase_name(agent->policy.job.phase));
    agent->notifier.job_is_ending = job_state_is_ending(&agent->policy.job);
    agent->notifier.job_is_over = agent->policy.job.is_over;

    if (actions.answers[EVENT_SIGTERM])
        server_answer_sigterm(&agent->server);
    if (actions.forgets_lost_host)
        lifeline_forget_lost_host(&agent->lifeline);
    if (actions.kills)
        local_ranks_kill(ranks);
    if (actions.release != RELEASE_NONE) {
        local_ranks_release_failing(
            ranks, actions.release == RELEASE_ALL ? ALL_RANKS : event->summary.first_rank);
        stuck_handlers_end(ranks);
    }
    ARRAY_EACH (rank, ranks->list)
        act_on_rank(rank, &actions);
    if (actions.start_hold == START_HOLD_ANNOUNCE ||
        actions.start_hold == START_HOLD_ANNOUNCE_PARTLY)
        announce_start_hold(ranks, actions.start_hold == START_HOLD_ANNOUNCE);
    profiling_act(&agent->profiling, ranks, actions.profiler, event->request);
    return actions;
}

static void finish_request(struct agent *agent) {
    const struct work *work = &agent->worker.work;
    log_line("request %u is finished after %s", work->request.number,
             duration_format(clock_now() - work->began).text);
    step(agent, &(struct policy_event){.kind = REQUEST_FINISHED,
                                       .request = &work->request,
                                       .sent_here = work->sent_here,
                                       .is_first_host = local_ranks_has(&agent->ranks, 0),
                                       .began = work->began,
                                       .summary = work->status->summary});
    agent->requests_finished++;
    agent->next_poll = 0;
}

static void begin_request(struct agent *agent, const struct request *request, bool sent_here,
                          int client) {
    bell_ring(&agent->bell, &agent->notifier);
    log_line("%s request %u: %s, by %s to the host of rank %u, within %s",
             sent_here ? "sent" : "received", request->number, request_type(request)->name,
             route_names[request->route], request->collector,
             duration_format(request->budget).text);
    step(agent, &(struct policy_event){.kind = REQUEST_BEGAN, .request = request});
    agent->worker.work.age =
        sent_here ? 0
                  : wake_request_age(local_ranks_job_hosts(&agent->ranks),
                                     bell_is_relied_on(&agent->bell, &agent->notifier),
                                     clock_wall() - request->time);
    agent->worker.work.profile = profiling_find(&agent->profiling, request);
    if (worker_process_start(&agent->worker, request, sent_here, client))
        finish_request(agent);
}

static const char *name_lost_ranks(const struct local_ranks *ranks) {
    AUTO_RANKSET rankset *lost = NULL;
    ARRAY_EACH (rank, ranks->list)
        if (local_rank_is_lost(ranks, rank))
            rankset_add(&lost, rank->target.rank);
    AUTO_FREE char *text = rankset_format(lost);
    return intern(text);
}

// If another host's request comes first, that is served instead, and this returns false.
static bool send_request(struct agent *agent, struct request request, int client) {
    notify_prepare_to_send(&agent->notifier, &request);
    struct connectivity connectivity = notify_connectivity(&agent->notifier);
    connectivity.first_host_is_gone |=
        request_type(&request)->trigger == TRIGGER_TIMEOUT && !local_ranks_has(&agent->ranks, 0);
    route_choose(&request, &connectivity, &agent->settings);
    if (request.kind == REQUEST_KILLED && launch_kills_agents(connectivity.launch))
        request.lost = name_lost_ranks(&agent->ranks);
    bool is_ours = notify_send(&agent->notifier, &request);
    begin_request(agent, &request, is_ours, is_ours ? client : -1);
    return is_ours;
}

static void serve_client(struct agent *agent) {
    struct client client = agent->server.clients.items[0];
    if (socket_is_closed(client.socket)) {
        close(client.socket);
        server_take_client(&agent->server);
        return;
    }
    client.request.time = clock_wall();
    client.request.relayed = true;
    if (send_request(agent, client.request, client.socket))
        server_take_client(&agent->server);
}

static bool are_ranks_joining(const struct agent *agent) {
    return clock_now() < agent->started + JOINING_TIME &&
           !local_ranks_is_whole_job(&agent->ranks) &&
           local_ranks_lowest(&agent->ranks)->phase < PHASE_RUNNING;
}

static struct host_status observe(const struct agent *agent) {
    struct host_status host = observe_host(&agent->ranks, &agent->notifier, &agent->lifeline,
                                           &agent->profiling, agent->server.terminated.count);
    host.nears_silent_limit =
        time_limit_is_near(&agent->time_limit) && observe_no_sigterm_will_come(&agent->ranks);
    return host;
}

static struct request make_request(const struct agent *agent, const struct actions *actions) {
    struct request request = request_make(actions->request, agent->settings.max_analysis_time);
    if (actions->forgets_lost_host && request.kind == REQUEST_HOST_LOST)
        request.lost = lifeline_lost_ranks(&agent->notifier);
    return request;
}

// The first host's request about something that all hosts see comes without a summons.
static void expect_request(struct agent *agent, const struct host_status *host) {
    struct notifier *notifier = &agent->notifier;
    bool is_due = host->waiting[EVENT_SIGTERM] || host->waiting[EVENT_PROFILE_END];
    if (is_due && host->sharing == SHARING_NO && !host->is_first && !notifier->job_is_ending)
        notify_take_summons(notifier, notifier->next);
    notify_take_summons(notifier, agent->server.summoned_for);
    agent->server.summoned_for = 0;
}

static void look_for_work(struct agent *agent, bool poll) {
    if (poll || local_ranks_failing(&agent->ranks))
        notify_tend(&agent->notifier);
    if (are_ranks_joining(agent))
        return;
    struct host_status host = observe(agent);
    expect_request(agent, &host);
    struct actions actions =
        step(agent, &(struct policy_event){.kind = HOST_OBSERVED, .host = host});
    struct request request;
    if (actions.sends)
        send_request(agent, make_request(agent, &actions), -1);
    else if (agent->server.clients.count)
        serve_client(agent);
    else if (notify_receive(&agent->notifier, poll, &request))
        begin_request(agent, &request, false, -1);
    else
        notify_hang_up(&agent->notifier);
}

// A failure comes before whatever is being done for a running job, and so does a client's leaving.
static void watch_request(struct agent *agent, bool poll) {
    const struct work *work = &agent->worker.work;
    const struct request *request = &work->request;
    if (request_type(request)->setting != WHILE_JOB_RUNS ||
        worker_process_is_interrupted(&agent->worker))
        return;
    if (socket_is_closed(work->client) && !work->status->published)
        server_cancel(&agent->server, request);
    struct policy_event event = {
        .kind = REQUEST_GOES_ON, .host = observe(agent), .request = request, .began = work->began};
    if (step(agent, &event).interrupts || server_interrupts(&agent->server, request) ||
        (poll && notify_directory_interrupts(&agent->notifier, request)))
        worker_process_interrupt(&agent->worker);
}

// A child that is stopped may hold a rank stopped, and a scheduler's resume may have missed it.
static void reap_children(struct agent *agent) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;)
        if (WIFSTOPPED(status))
            kill(child, SIGCONT);
        else if (child != agent->worker.pid)
            profiling_note_exit(&agent->profiling, &agent->ranks, child, status);
        else if (worker_process_note_exit(&agent->worker, status))
            finish_request(agent);
    if (worker_process_check_deadline(&agent->worker))
        finish_request(agent);
}

// The first host and its deputies also keep the job listed, which cannot wait for as long.
static nanos next_regular_poll(const struct agent *agent) {
    const struct local_ranks *ranks = &agent->ranks;
    const struct kvs *pmix = agent->notifier.listening;
    if (pmix && agent->notifier.sharing != SHARING_YES) {
        nanos wall = clock_wall(), interval = request_poll_interval(local_ranks_job_hosts(ranks));
        return clock_now() +
               wake_next_pmix_poll(pmix->self, agent->settings.fanout, interval, wall) - wall;
    }
    bool pays_for_waits = agent->bell.is_on_nfs &&
                          bell_is_relied_on(&agent->bell, &agent->notifier) &&
                          !local_ranks_has(ranks, 0) && !notify_is_deputy(&agent->notifier);
    return wake_next_poll(local_ranks_lowest(ranks)->target.rank,
                          wake_poll_interval(local_ranks_job_hosts(ranks), pays_for_waits),
                          clock_now());
}

static nanos next_poll(const struct agent *agent) {
    if (local_ranks_is_whole_job(&agent->ranks))
        return clock_now() + ONE_HOST_POLL;
    bool is_finding_sharing = agent->notifier.sharing == SHARING_UNKNOWN &&
                              local_ranks_lowest(&agent->ranks)->phase == PHASE_RUNNING;
    bool is_leaving = agent->deserted_at && (!local_ranks_may_return(&agent->ranks) ||
                                             clock_now() < agent->deserted_at + EXPLANATION_TIME);
    return are_ranks_joining(agent) || is_finding_sharing || is_leaving ||
                   notify_is_summoned(&agent->notifier)
               ? clock_now() + QUICK_POLL
               : next_regular_poll(agent);
}

// A reading is taken a little early or late if that saves waking for it alone.
static nanos next_waking(const struct agent *agent) {
    return agent->next_poll < agent->next_reading + PROGRESS_INTERVAL / 2 ? agent->next_poll
                                                                          : agent->next_reading;
}

static void watch_ranks(struct agent *agent) {
    struct local_ranks *ranks = &agent->ranks;
    if (local_ranks_alive(ranks)) {
        agent->deserted_at = 0;
    } else if (!agent->deserted_at) {
        agent->deserted_at = clock_now();
        agent->next_poll = 0;
    }
    nanos early = clock_now() >= agent->next_poll ? PROGRESS_INTERVAL / 2 : 0;
    if (clock_now() + early >= agent->next_reading) {
        progress_read(ranks);
        if (agent->settings.hang_timeout == HANG_TIMEOUT_AUTO)
            long_waits_read(ranks);
        memory_monitor_read(ranks);
        agent->next_reading = clock_now() + PROGRESS_INTERVAL;
    }
    stuck_handlers_check(ranks);
}

static void begin_attempt(struct agent *agent) {
    profiling_act(&agent->profiling, &agent->ranks, PROFILER_STOP, NULL);
    notify_restart(&agent->notifier);
    agent->policy = (struct policy){.settings = &agent->settings};
    agent->ranks.is_restarted = agent->binaries_held = false;
    agent->started = clock_now();
    agent->next_poll = 0;
}

static void take_turn(struct agent *agent) {
    struct local_ranks *ranks = &agent->ranks;
    if (!agent->notifier.ranks)
        notify_open(&agent->notifier, &agent->settings, agent->state_dir, ranks);
    lifeline_tend(&agent->lifeline, &agent->bell, &agent->notifier, false);
    if (bell_has_rung(&agent->bell, &agent->notifier))
        agent->next_poll = 0;
    reap_children(agent);
    if (ranks->is_restarted && !agent->worker.pid)
        begin_attempt(agent);
    watch_ranks(agent);
    bool poll = clock_now() >= agent->next_poll;
    uint32_t finished = agent->requests_finished;
    if (agent->worker.pid)
        watch_request(agent, poll);
    else
        look_for_work(agent, poll);
    if (poll)
        lifeline_tend(&agent->lifeline, &agent->bell, &agent->notifier, true);
    bell_tend(&agent->bell, &agent->notifier, !are_ranks_joining(agent));
    lifeline_tend(&agent->lifeline, &agent->bell, &agent->notifier, false);
    if (poll && agent->requests_finished == finished)
        agent->next_poll = next_poll(agent);
    if (local_ranks_has(ranks, 0))
        time_limit_tend(&agent->time_limit, &ranks->launch, &agent->notifier.dir);
    if (!agent->binaries_held && local_ranks_lowest(ranks)->phase == PHASE_RUNNING)
        agent->binaries_held = local_ranks_hold_binaries(ranks);
}

static void wait_for_news(struct agent *agent) {
    struct local_ranks *ranks = &agent->ranks;
    pollfd_list watched = {0};
    server_add_descriptors(&agent->server, &watched);
    *ARRAY_ADD(watched) = (struct pollfd){agent->signals, POLLIN, 0};
    if (agent->notifier.listening && !agent->worker.pid)
        *ARRAY_ADD(watched) = (struct pollfd){kvs_pmix_descriptor(agent->notifier.pmix), POLLIN, 0};
    *ARRAY_ADD(watched) = lifeline_descriptor(&agent->lifeline);
    size_t first_rank = watched.count;
    ARRAY_EACH (rank, ranks->list)
        *ARRAY_ADD(watched) = (struct pollfd){rank->pidfd, POLLIN, 0};
    nanos until = ranks->list.count ? next_waking(agent) : agent->started + FIRST_RANK_TIME;
    nanos due = MIN(lifeline_deadline(&agent->lifeline), bell_deadline(&agent->bell));
    bool has_news = poll(watched.items, watched.count, clock_timeout(MIN(until, due))) != 0;

    struct signalfd_siginfo signals[8];
    while (has_news && read(agent->signals, signals, sizeof signals) > 0)
        continue;
    for (size_t i = first_rank; i < watched.count; i++)
        if (watched.items[i].revents)
            local_ranks_refresh(ranks, watched.items[i].fd);
    free(watched.items);
    if (has_news)
        server_serve(&agent->server, ranks, &agent->notifier);
    if (agent->server.summoned_for)
        agent->next_poll = 0;
    if (local_ranks_refresh(ranks, -1) && local_ranks_lowest(ranks)->phase == PHASE_RUNNING)
        agent->next_poll = 0;
}

static bool awaits_explanation(const struct agent *agent) {
    bool any_vanished = false;
    ARRAY_EACH (rank, agent->ranks.list)
        any_vanished |= rank->vanished != 0;
    return any_vanished && agent->notifier.next == 1 &&
           clock_now() < agent->deserted_at + EXPLANATION_TIME;
}

static bool has_work(const struct agent *agent) {
    const struct local_ranks *ranks = &agent->ranks;
    if (!ranks->list.count)
        return clock_now() < agent->started + FIRST_RANK_TIME;
    return agent->worker.pid || local_ranks_alive(ranks) || local_ranks_failing(ranks) ||
           awaits_explanation(agent) || local_ranks_may_return(ranks);
}

// The other hosts must not take what their ranks die of from now on for the job's first failure.
static bool must_say_over(const struct agent *agent) {
    return agent->notifier.listed && local_ranks_has(&agent->ranks, 0) &&
           agent->notifier.sharing != SHARING_NO && !local_ranks_is_whole_job(&agent->ranks) &&
           !agent->policy.job.is_over;
}

static bool agent_init(struct agent *agent, int listener) {
    settings_read(&agent->settings, NULL);
    agent->profiling.counters = agent->settings.counters;
    agent->profiling.is_traced = agent->settings.trace;
    agent->state_dir = settings_state_dir(&agent->settings);
    agent->output_dir = settings_output_dir(&agent->settings);
    AUTO_FREE char *log_dir =
        agent->settings.log_dir ? path_absolute(agent->settings.log_dir) : NULL;
    log_start(log_dir, "agent", NULL);
    log_line("version " ATP_VERSION "; state in %s, reports in %s", agent->state_dir,
             agent->output_dir);
    sigset_t heeded;
    sigemptyset(&heeded);
    sigaddset(&heeded, WAKE_SIGNAL);
    sigaddset(&heeded, SIGCHLD);
    agent->signals = signalfd(-1, &heeded, SFD_NONBLOCK | SFD_CLOEXEC);
    agent->server.listener = listener;
    agent->server.trace = (struct trace_writer){&agent->settings, agent->output_dir};
    agent->started = clock_now();
    agent->policy.settings = &agent->settings;
    struct work *work = &agent->worker.work;
    *work = (struct work){.notifier = &agent->notifier,
                          .ranks = &agent->ranks,
                          .settings = &agent->settings,
                          .trace = &agent->server.trace,
                          .output_dir = agent->output_dir,
                          .status = mmap(NULL, sizeof *work->status, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    return work->status != MAP_FAILED && chdir("/") == 0;
}

void agent_serve(int listener) {
    static struct agent agent;
    if (!agent_init(&agent, listener))
        return;
    while (has_work(&agent) || must_say_over(&agent)) {
        if (!has_work(&agent)) {
            send_request(&agent, request_make(REQUEST_OVER, 0), -1);
            continue;
        }
        wait_for_news(&agent);
        if (agent.ranks.list.count)
            take_turn(&agent);
    }
    log_line("no rank is left");
    close(listener);
    profiling_act(&agent.profiling, &agent.ranks, PROFILER_STOP, NULL);
    lifeline_close(&agent.lifeline, &agent.notifier);
    bell_close(&agent.bell, &agent.notifier);
    if (agent.notifier.ranks)
        notify_close(&agent.notifier);
}
