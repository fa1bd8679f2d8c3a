#include "tests/bench/simulation/protocol.h"

#include "gather/policy/wake.h"
#include "tests/bench/simulation/world.h"
#include "tests/support/random.h"

#define HEALTHY_TIME (120 * SECOND)
#define LOAD_WINDOW (10 * SECOND)

static uint32_t lowest_rank(const struct simulated_host *host) {
    return host->number * (uint32_t)host->world->site->ranks_per_host;
}

// The first host and its deputies.
static bool keeps_job_listed(const struct simulated_host *host) {
    uint32_t hosts = host->world->host_count;
    return host->number == 0 || host->number == hosts / 2 || host->number == hosts - 1;
}

static struct actions step(struct simulated_host *host, struct policy_event event) {
    return policy_step(&host->policy, &event, world_now(host));
}

static struct actions observe(struct simulated_host *host) {
    const struct world *world = host->world;
    struct host_status status = {.alive = (size_t)world->site->ranks_per_host,
                                 .sharing = world->site->is_shared ? SHARING_YES : SHARING_NO,
                                 .is_first = host->number == 0,
                                 .is_deputy = host->number && keeps_job_listed(host),
                                 .has_failure = host == world->failing && world->fault,
                                 .failure = TRIGGER_CRASH};
    return step(host, (struct policy_event){.kind = HOST_OBSERVED, .host = status});
}

static void poll_now(void *subject);

static void pass_on(void *subject) {
    struct simulated_host *host = subject;
    struct world *world = host->world;
    ARRAY_EACH (listener, host->listeners)
        if (!(*listener)->is_frozen)
            world_add(*listener, poll_now, (struct event){.operations = WAKE_OPERATIONS});
    // A wait that has ended is begun again, for the next request.
    world_add(host, NULL, (struct event){.operations = host->waits * LOCK_OPERATIONS});
    world->outcome.woken = world_now(host) - world->fault;
    step(host, (struct policy_event){.kind = REQUEST_BEGAN, .request = &world->request});
    host->work = (struct work){
        .request = world->request,
        .sent_here = host == world->failing,
        .age = wake_request_age(world->host_count, host->waits, world_now(host) - world->fault),
        .began = world_now(host)};
    simulated_worker_start(host);
}

static void take_request(struct simulated_host *host, unsigned operations) {
    host->has_request = true;
    world_add(host, pass_on,
              (struct event){.operations = operations + (host->waits ? LOCK_OPERATIONS : 0),
                             .cpu = from_seconds(host->world->site->wake_cpu)});
}

// Without a shared directory, a host asks its parent and its children.
static bool can_find_request(const struct simulated_host *host) {
    const struct world *world = host->world;
    if (world->site->is_shared)
        return world->request.number;
    uint64_t child = host_first_child(host->number, world->settings.fanout);
    bool found =
        host->number && world->hosts[host_parent(host->number, world->settings.fanout)].work.began;
    for (uint64_t end = MIN(child + world->settings.fanout, world->host_count); child < end;
         child++)
        found |= world->hosts[child].work.began != 0;
    return found && world->site->has_pmix;
}

static unsigned on_server(const struct simulated_host *host, unsigned operations) {
    return host->world->site->is_shared ? operations : 0;
}

static void end_poll(void *subject) {
    struct simulated_host *host = subject;
    host->is_polling = false;
    if (!host->has_request && can_find_request(host))
        take_request(host, on_server(host, READ_OPERATIONS));
    else if (host->must_poll_again)
        poll_now(host);
}

static void publish_request(void *subject) {
    struct simulated_host *host = subject;
    host->world->request.number = 1;
    take_request(host, 0);
}

static void send_request(struct simulated_host *host, enum request_kind kind) {
    struct world *world = host->world;
    struct connectivity connectivity = {.launch = &world->launch,
                                        .hosts = world->host_count,
                                        .lowest_rank = lowest_rank(host),
                                        .phase = PHASE_RUNNING,
                                        .failing_phase = PHASE_RUNNING,
                                        .sharing =
                                            world->site->is_shared ? SHARING_YES : SHARING_NO,
                                        .listens_on_pmix = !world->site->is_shared};
    world->request = request_make(kind, world->settings.max_analysis_time);
    route_choose(&world->request, &connectivity, &world->settings);
    host->has_request = true;
    // It looks for an earlier request, and makes sure of the directory.
    unsigned operations = on_server(host, 3 * POLL_OPERATIONS + WRITE_OPERATIONS);
    world_add(host, publish_request, (struct event){.operations = operations});
}

static void poll_now(void *subject) {
    struct simulated_host *host = subject;
    host->must_poll_again = host->is_polling;
    if (host->has_request || host->is_polling)
        return;
    struct actions actions = observe(host);
    if (actions.sends) {
        send_request(host, actions.request);
        return;
    }
    host->is_polling = true;
    unsigned operations = on_server(host, (1 + keeps_job_listed(host)) * POLL_OPERATIONS);
    world_add(host, end_poll, (struct event){.operations = operations});
}

static void poll_regularly(void *subject);

static void plan_poll(struct simulated_host *host) {
    bool pays_for_waits = host->world->site->is_nfs && host->waits && !keeps_job_listed(host);
    nanos interval = wake_poll_interval(host->world->host_count, pays_for_waits);
    nanos due = host->world->site->is_shared
                    ? wake_next_poll(lowest_rank(host), interval, world_now(host))
                    : wake_next_pmix_poll(host->number, host->world->settings.fanout, interval,
                                          world_now(host));
    world_add(host, poll_regularly, (struct event){.delay = due - world_now(host)});
}

static void poll_regularly(void *subject) {
    struct simulated_host *host = subject;
    if (host->has_request || (host->is_frozen && host->world->fault))
        return;
    poll_now(host);
    plan_poll(host);
}

static void repeat_lock_request(void *subject) {
    world_add(subject, repeat_lock_request,
              (struct event){.delay = NFS_LOCK_RETRY, .operations = LOCK_OPERATIONS});
}

static void listen_to_bells(struct simulated_host *host) {
    struct world *world = host->world;
    const struct site *site = world->site;
    if (!site->is_shared || !site->has_locks ||
        (site->is_nfs && !wake_affords_nfs_waits(world->host_count)))
        return;
    struct ring_place place = {lowest_rank(host), (uint32_t)site->ranks_per_host,
                               world->launch.size};
    uint32_t sources[RING_LEVELS];
    host->waits = ring_sources(place, sources);
    for (unsigned i = 0; i < host->waits; i++) {
        struct simulated_host *source = &world->hosts[sources[i] / place.stride];
        *ARRAY_ADD(source->listeners) = host;
        nanos restart = wake_next_poll(sources[i], NFS_LOCK_RETRY, world_now(host));
        if (site->is_nfs)
            world_add(
                host, repeat_lock_request,
                (struct event){.delay = restart - world_now(host), .operations = LOCK_OPERATIONS});
    }
}

static void fail(void *subject) {
    struct simulated_host *host = subject;
    struct world *world = host->world;
    world->outcome.healthy_load = timeline_peak_load(&world->timeline, LOAD_WINDOW);
    world->fault = world_now(host);
    poll_now(host);
}

void simulated_agent_finish(struct simulated_host *host) {
    struct world *world = host->world;
    struct policy_event event = {
        .kind = REQUEST_FINISHED,
        .request = &world->request,
        .sent_here = host->work.sent_here,
        .is_first_host = host->number == 0,
        .began = host->work.began,
        .summary = {.reported = true,
                    .complete = !world->outcome.missing_hosts,
                    .first = host == world->failing ? FIRST_HERE : FIRST_ELSEWHERE}};
    if (step(host, event).release != RELEASE_NONE)
        world->outcome.released = world_now(host) - world->fault;
}

// The first host is never frozen, since nothing here would collect in its place.
static void plan_mishaps(struct world *world) {
    struct seed seed = {(uint64_t)world->site->seed};
    uint32_t hosts = world->host_count;
    world->failing = &world->hosts[roll(&seed, MAX(hosts, 1))];
    world_add(world->failing, fail,
              (struct event){.delay = HEALTHY_TIME + roll(&seed, 60000) * MILLISECOND});
    for (uint32_t frozen = 0;
         frozen < world->site->frozen_hosts && hosts > 2 && frozen < hosts - 2;) {
        struct simulated_host *host = &world->hosts[1 + roll(&seed, hosts - 1)];
        frozen += !host->is_frozen && host != world->failing;
        host->is_frozen = host != world->failing;
    }
}

static void world_release(struct world *world) {
    for (uint32_t i = 0; i < world->host_count; i++) {
        simulated_worker_release(&world->hosts[i]);
        free(world->hosts[i].listeners.items);
    }
    ARRAY_EACH (left, world->directory)
        buffer_release(&left->packed);
    free(world->directory.items);
    free(world->hosts);
    timeline_release(&world->timeline);
}

struct outcome protocol_simulate(const struct site *site, const struct host_cost *costs) {
    AUTO(world_release)
    struct world world = {
        .site = site,
        .costs = costs,
        .launch = {.launcher = site->has_pmix ? LAUNCHER_OPEN_MPI_4 : LAUNCHER_HYDRA,
                   .size = (uint32_t)(site->hosts * site->ranks_per_host),
                   .has_pmix = site->has_pmix > 0},
        .host_count = (uint32_t)site->hosts,
        .hosts = NEW(struct simulated_host, (size_t)site->hosts)};
    settings_read(&world.settings, NULL);
    timeline_init(&world.timeline, site);
    for (uint32_t i = 0; i < world.host_count; i++)
        world.hosts[i] = (struct simulated_host){
            .world = &world, .number = i, .policy = {.settings = &world.settings}};
    for (uint32_t i = 0; i < world.host_count; i++) {
        listen_to_bells(&world.hosts[i]);
        plan_poll(&world.hosts[i]);
    }
    plan_mishaps(&world);
    world.outcome.missing_hosts = world.host_count;
    while (!world.outcome.released && timeline_advance(&world.timeline))
        if (world.fault && world.timeline.now > world.fault + world.settings.max_analysis_time)
            break;
    return world.outcome;
}
