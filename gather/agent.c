#include "gather/agent.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "gather/channel.h"
#include "gather/door.h"
#include "gather/incident.h"
#include "gather/stuck_handler.h"

// The ranks of a host start one after another, and the first may fail before the last has joined.
#define GATHERING_TIME (300 * MILLISECOND)
// After a failure the launcher brings down the other ranks, and what they die of is not news.
#define AFTERMATH (60 * SECOND)

struct agent {
    struct settings settings;
    char *state_dir, *output_dir;
    struct door door;
    int signals;
    struct roster roster;
    struct post post;
    nanos started, next_tick, quiet_until;
    bool watching_handlers;
    struct incident incident;
    pid_t worker; // 0 if no incident is open
    nanos worker_deadline;
};

static void open_incident(struct agent *agent, struct bell bell, bool rang) {
    agent->incident =
        (struct incident){bell, rang, &agent->post, &agent->roster, agent->output_dir};
    agent->post.next = bell.number + 1;
    if (bell.via_pmix)
        post_prepare_pmix(&agent->post);
    agent->worker_deadline = clock_now() + bell.budget;
    agent->worker = fork();
    if (agent->worker == 0) {
        struct pmix_exchange *pmix = agent->post.pmix;
        channel_close_others(pmix ? pmix_exchange_descriptor(pmix) : -1, -1);
        incident_run(&agent->incident);
        _exit(EXIT_SUCCESS);
    }
}

static void close_incident(struct agent *agent, bool cleanly) {
    agent->worker = 0;
    if (agent->post.pmix) {
        pmix_exchange_reset(agent->post.pmix);
        if (!cleanly)
            pmix_exchange_abandon(agent->post.pmix);
    }
    if (trigger_is_failure(agent->incident.bell.trigger))
        agent->quiet_until = clock_now() + AFTERMATH;
    agent->next_tick = 0;
}

static void tend_worker(struct agent *agent) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        if (child == agent->worker)
            close_incident(agent, status == 0);
    if (agent->worker > 0 && clock_now() > agent->worker_deadline)
        kill(agent->worker, SIGKILL);
    if (agent->worker < 0 || (agent->worker && clock_now() > agent->worker_deadline))
        close_incident(agent, false);
}

// PMIx serves between MPI_Init and MPI_Finalize. Outside them other hosts may have no agent yet,
// or none any more, so they are not waited for long.
static struct bell bell_for(const struct agent *agent, const struct member *member) {
    const struct slot *slot = member->target.slot;
    struct bell bell = bell_make(slot->fault.trigger, agent->settings.max_analysis_time);
    bool in_mpi = slot->phase == PHASE_RUNNING;
    bell.via_pmix = in_mpi && post_offers_pmix(&agent->post);
    bell.collector = bell.via_pmix ? 0 : member->target.rank;
    if (!in_mpi)
        bell.budget =
            MIN(bell.budget, 3 * SECOND + 2 * bell_interval(roster_job_hosts(&agent->roster)));
    return bell;
}

static bool is_gathering(const struct agent *agent) {
    return clock_now() < agent->started + GATHERING_TIME && !roster_is_whole_job(&agent->roster) &&
           agent->roster.members.items[0].phase < PHASE_RUNNING;
}

static void look_for_incident(struct agent *agent, bool tick) {
    struct bell bell;
    if (clock_now() < agent->quiet_until) {
        roster_release_failing(&agent->roster);
        stuck_handlers_end(&agent->roster);
    }
    const struct member *failing = roster_failing(&agent->roster);
    if (failing || tick)
        post_tend(&agent->post);
    if (is_gathering(agent))
        return;
    if (failing) {
        bell = bell_for(agent, failing);
        bool rang = post_ring(&agent->post, &bell);
        open_incident(agent, bell, rang);
    } else if (post_hear(&agent->post, tick, &bell)) {
        open_incident(agent, bell, false);
    }
}

static void take_turn(struct agent *agent) {
    if (!agent->post.dir.path)
        post_open(&agent->post, &agent->settings, agent->state_dir, &agent->roster);
    tend_worker(agent);
    bool tick = clock_now() >= agent->next_tick;
    agent->watching_handlers = stuck_handlers_check(&agent->roster);
    if (!agent->worker)
        look_for_incident(agent, tick);
    if (tick) {
        nanos interval = roster_is_whole_job(&agent->roster)
                             ? SECOND
                             : bell_interval(roster_job_hosts(&agent->roster));
        agent->next_tick = clock_now() + (is_gathering(agent) ? 50 * MILLISECOND : interval);
    }
}

static void wait_for_news(struct agent *agent) {
    pollfd_list watched = {0};
    door_watch(&agent->door, &watched);
    *ARRAY_ADD(watched) = (struct pollfd){agent->signals, POLLIN, 0};
    if (agent->post.listening && !agent->worker)
        *ARRAY_ADD(watched) =
            (struct pollfd){pmix_exchange_descriptor(agent->post.pmix), POLLIN, 0};
    size_t first_rank = watched.count;
    ARRAY_EACH (member, agent->roster.members)
        *ARRAY_ADD(watched) = (struct pollfd){member->watch, POLLIN, 0};

    nanos until = agent->roster.members.count ? agent->next_tick : clock_now() + SECOND;
    if (agent->watching_handlers || agent->worker)
        until = MIN(until, clock_now() + 250 * MILLISECOND);
    poll(watched.items, watched.count, clock_timeout(until));

    struct signalfd_siginfo signals[8];
    while (read(agent->signals, signals, sizeof signals) > 0)
        continue;
    for (size_t i = first_rank; i < watched.count; i++)
        if (watched.items[i].revents)
            roster_refresh(&agent->roster, watched.items[i].fd);
    free(watched.items);
    door_serve(&agent->door, &agent->roster);
    roster_refresh(&agent->roster, -1);
}

static bool is_needed(const struct agent *agent) {
    if (!agent->roster.members.count)
        return clock_now() < agent->started + 5 * SECOND;
    return agent->worker || roster_alive(&agent->roster) || roster_failing(&agent->roster);
}

void agent_serve(int listener) {
    static struct agent agent;
    settings_read(&agent.settings, NULL);
    agent.state_dir = settings_state_dir(&agent.settings);
    agent.output_dir = settings_output_dir(&agent.settings);
    if (chdir("/") != 0)
        return;
    sigset_t heeded;
    sigemptyset(&heeded);
    sigaddset(&heeded, WAKE_SIGNAL);
    sigaddset(&heeded, SIGCHLD);
    agent.signals = signalfd(-1, &heeded, SFD_NONBLOCK | SFD_CLOEXEC);
    agent.door.listener = listener;
    agent.started = clock_now();
    while (is_needed(&agent)) {
        wait_for_news(&agent);
        if (!agent.roster.members.count)
            continue;
        if (!roster_alive(&agent.roster))
            agent.next_tick = MIN(agent.next_tick, agent.worker ? agent.next_tick : 0);
        take_turn(&agent);
    }
    close(listener);
    if (agent.post.dir.path)
        post_close(&agent.post);
}
