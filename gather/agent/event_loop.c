#include "gather/agent/event_loop.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "gather/agent/server.h"
#include "gather/agent/triggers.h"
#include "gather/host/progress.h"
#include "gather/host/stuck_handler.h"
#include "gather/protocol/unix_socket.h"
#include "gather/worker/worker.h"

// The ranks of a host start one after another, and the first may fail before the last has joined.
#define GATHERING_TIME (300 * MILLISECOND)
// When all ranks here have vanished, another host may be about to ring and say why.
#define LINGERING_TIME (500 * MILLISECOND)

struct agent {
    struct settings settings;
    char *state_dir, *output_dir;
    struct door door;
    int signals;
    struct local_ranks ranks_here;
    struct post post;
    struct alarms alarms;
    nanos started, next_tick, next_pulse, deserted_at;
    bool binaries_held;

    struct incident incident;
    pid_t worker; // 0 if no incident is open
    nanos worker_deadline;
};

static void open_incident(struct agent *agent, struct request request, bool rang, int client) {
    struct incident_result *result = agent->incident.result;
    *result = (struct incident_result){0};
    agent->incident =
        (struct incident){request,           rang,   &agent->post, &agent->ranks_here,
                          agent->output_dir, client, result,       &agent->alarms.profile_process};
    alarms_open(&agent->alarms, &request);
    agent->post.next = request.number + 1;
    if (request.via_pmix)
        post_prepare_pmix(&agent->post);
    agent->worker_deadline = clock_now() + request.budget;
    agent->worker = fork();
    if (agent->worker == 0) {
        struct kvs_pmix *pmix = agent->post.pmix;
        descriptors_close_others(pmix ? kvs_pmix_descriptor(pmix) : -1, client);
        incident_run(&agent->incident);
        _exit(EXIT_SUCCESS);
    }
    descriptor_release(&agent->incident.client);
}

static void close_incident(struct agent *agent, bool cleanly) {
    agent->worker = 0;
    if (agent->post.pmix) {
        kvs_pmix_reset(agent->post.pmix);
        if (!cleanly)
            kvs_pmix_abandon(agent->post.pmix);
    }
    alarms_settle(&agent->alarms, &agent->incident);
    agent->next_tick = 0;
}

static void tend_worker(struct agent *agent) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        if (child == agent->worker)
            close_incident(agent, status == 0);
        else if (child == agent->alarms.profile_process.pid)
            agent->alarms.profile_process.pid = 0;
    if (agent->worker > 0 && clock_now() > agent->worker_deadline)
        kill(agent->worker, SIGKILL);
    if (agent->worker < 0 || (agent->worker && clock_now() > agent->worker_deadline))
        close_incident(agent, false);
}

static bool is_gathering(const struct agent *agent) {
    return clock_now() < agent->started + GATHERING_TIME &&
           !local_ranks_is_whole_job(&agent->ranks_here) &&
           agent->ranks_here.locals.items[0].phase < PHASE_RUNNING;
}

static void look_for_incident(struct agent *agent, bool tick) {
    struct request request;
    aftermath_tend(&agent->alarms.aftermath, &agent->ranks_here);
    agent->post.job_is_ending = aftermath_is_teardown(&agent->alarms.aftermath);
    if (tick || local_ranks_failing(&agent->ranks_here))
        post_tend(&agent->post);
    if (is_gathering(agent))
        return;
    if (alarms_check(&agent->alarms, &request)) {
        bool rang = post_ring(&agent->post, &request);
        open_incident(agent, request, rang, -1);
    } else if (agent->door.requests.count) {
        struct client waiting = agent->door.requests.items[0];
        alarms_adopt(&agent->alarms, &waiting.request);
        bool rang = post_ring(&agent->post, &waiting.request);
        if (rang)
            door_drop_request(&agent->door);
        open_incident(agent, waiting.request, rang, rang ? waiting.client : -1);
    } else if (post_hear(&agent->post, tick, &request)) {
        open_incident(agent, request, false, -1);
    }
}

static nanos tick_interval(const struct agent *agent) {
    const struct local_rank *lowest = &agent->ranks_here.locals.items[0];
    if (local_ranks_is_whole_job(&agent->ranks_here))
        return SECOND;
    bool unsure = agent->post.sharing == SHARING_UNKNOWN && lowest->phase == PHASE_RUNNING;
    return is_gathering(agent) || unsure
               ? 50 * MILLISECOND
               : request_interval(local_ranks_job_hosts(&agent->ranks_here));
}

static void take_turn(struct agent *agent) {
    if (!agent->post.dir.path)
        post_open(&agent->post, &agent->settings, agent->state_dir, &agent->ranks_here);
    tend_worker(agent);
    bool tick = clock_now() >= agent->next_tick;
    if (clock_now() >= agent->next_pulse) {
        pulse_take(&agent->ranks_here);
        agent->next_pulse = clock_now() + PULSE_INTERVAL;
    }
    stuck_handlers_check(&agent->ranks_here);
    if (!agent->worker)
        look_for_incident(agent, tick);
    if (tick)
        agent->next_tick = clock_now() + tick_interval(agent);
    if (!agent->binaries_held && agent->ranks_here.locals.items[0].phase == PHASE_RUNNING)
        agent->binaries_held = local_ranks_hold_binaries(&agent->ranks_here);
}

static void wait_for_news(struct agent *agent) {
    pollfd_list watched = {0};
    door_watch(&agent->door, &watched);
    *ARRAY_ADD(watched) = (struct pollfd){agent->signals, POLLIN, 0};
    if (agent->post.listening && !agent->worker)
        *ARRAY_ADD(watched) = (struct pollfd){kvs_pmix_descriptor(agent->post.pmix), POLLIN, 0};
    size_t first_rank = watched.count;
    ARRAY_EACH (local, agent->ranks_here.locals)
        *ARRAY_ADD(watched) = (struct pollfd){local->watch, POLLIN, 0};

    nanos until = agent->ranks_here.locals.count ? MIN(agent->next_tick, agent->next_pulse)
                                                 : clock_now() + SECOND;
    if (agent->deserted_at && !agent->worker)
        until = MIN(until, clock_now() + 50 * MILLISECOND);
    poll(watched.items, watched.count, clock_timeout(until));

    struct signalfd_siginfo signals[8];
    while (read(agent->signals, signals, sizeof signals) > 0)
        continue;
    for (size_t i = first_rank; i < watched.count; i++)
        if (watched.items[i].revents)
            local_ranks_refresh(&agent->ranks_here, watched.items[i].fd);
    free(watched.items);
    door_serve(&agent->door, &agent->ranks_here);
    if (local_ranks_refresh(&agent->ranks_here, -1) &&
        agent->ranks_here.locals.items[0].phase == PHASE_RUNNING)
        agent->next_tick = 0;
}

static bool is_needed(const struct agent *agent) {
    if (!agent->ranks_here.locals.count)
        return clock_now() < agent->started + 5 * SECOND;
    ARRAY_EACH (local, agent->ranks_here.locals)
        if (local->vanished && agent->post.next == 1 &&
            clock_now() < agent->deserted_at + LINGERING_TIME)
            return true;
    return agent->worker || local_ranks_alive(&agent->ranks_here) ||
           local_ranks_failing(&agent->ranks_here);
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
    agent.alarms = (struct alarms){
        .post = &agent.post, .ranks_here = &agent.ranks_here, .settings = &agent.settings};
    agent.incident.result = mmap(NULL, sizeof *agent.incident.result, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (agent.incident.result == MAP_FAILED)
        return;
    while (is_needed(&agent)) {
        wait_for_news(&agent);
        if (!agent.ranks_here.locals.count)
            continue;
        if (local_ranks_alive(&agent.ranks_here))
            agent.deserted_at = 0;
        else if (!agent.deserted_at)
            agent.deserted_at = clock_now();
        if (agent.deserted_at && !agent.worker)
            agent.next_tick = 0;
        take_turn(&agent);
    }
    close(listener);
    if (agent.post.dir.path)
        post_close(&agent.post);
}
