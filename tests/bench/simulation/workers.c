// The simulated workers, which follow gather/worker/collect.c step by step, and their PMIx.
#include "gather/policy/wake.h"
#include "gather/worker/saving.h"
#include "tests/bench/simulation/world.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

struct question {
    struct simulated_host *asker, *owner;
    bool is_for_result;
    enum { IDLE, ASKED, ANSWERED } state;
};

static struct host_cost cost_of(const struct simulated_host *host) {
    return host->world->costs ? host->world->costs[host->number] : (struct host_cost){0};
}

static void go_on(struct question *question, void (*act)(void *), nanos when) {
    struct timeline *timeline = &question->asker->world->timeline;
    timeline_add(timeline, (struct event){act, question, .delay = when - timeline->now});
}

static void come_back_empty(void *subject) {
    ((struct question *)subject)->state = IDLE;
}

static void come_back_answered(void *subject) {
    ((struct question *)subject)->state = ANSWERED;
}

static void answer(void *subject) {
    struct question *question = subject;
    struct simulated_host *owner = question->owner;
    const struct site *site = owner->world->site;
    nanos back = world_now(owner) + from_seconds(site->pmix_latency);
    if (!(question->is_for_result ? owner->has_result : owner->packed.size > 0)) {
        go_on(question, come_back_empty, back);
        return;
    }
    double bytes = question->is_for_result ? 0 : (double)cost_of(owner).value_size;
    go_on(question, come_back_answered,
          queue_serve(&question->asker->pmix_server, back, bytes / site->pmix_bandwidth));
}

// A frozen host never answers.
static void reach_owner(void *subject) {
    struct question *question = subject;
    struct simulated_host *owner = question->owner;
    if (!owner->is_frozen)
        go_on(question, answer,
              queue_serve(&owner->pmix_server, world_now(owner),
                          1 / owner->world->site->pmix_capacity));
}

static struct question *find_question(struct simulated_host *asker, struct simulated_host *owner,
                                      bool is_for_result) {
    ARRAY_EACH (question, asker->questions)
        if ((*question)->owner == owner && (*question)->is_for_result == is_for_result)
            return *question;
    struct question *question = NEW(struct question, 1);
    *question = (struct question){asker, owner, is_for_result, IDLE};
    return *ARRAY_ADD(asker->questions) = question;
}

static bool ask_pmix(struct simulated_host *asker, uint32_t owner, bool is_for_result) {
    struct world *world = asker->world;
    struct question *question = find_question(asker, &world->hosts[owner], is_for_result);
    if (question->state == IDLE) {
        question->state = ASKED;
        go_on(question, reach_owner,
              queue_serve(&world->launcher, world_now(asker), 1 / world->site->launcher_capacity));
    }
    return question->state == ANSWERED;
}

static bool get_part(struct kvs *kvs, uint32_t owner, const char *key, bool ask,
                     struct buffer *value) {
    struct simulated_host *host = (struct simulated_host *)kvs;
    const struct buffer *packed = &host->world->hosts[owner].packed;
    bool has_come = ask_pmix(host, owner, false);
    if (has_come)
        buffer_append(value, packed->data, packed->size);
    return has_come;
}

static bool put_part(struct kvs *kvs, const char *key, const struct buffer *value) {
    buffer_append(&((struct simulated_host *)kvs)->packed, value->data, value->size);
    return true;
}

static bool is_in_tree(const struct simulated_host *host) {
    return host->world->request.route == ROUTE_PMIX;
}

static bool is_past(const struct simulated_host *host, int percent) {
    return world_now(host) > collection_time_at(&host->collection, percent);
}

static struct event pause_of(const struct simulated_host *host, nanos shortest) {
    nanos pause = wake_pause(host->world->host_count, world_now(host) - host->collection.start);
    return (struct event){.delay = MAX(pause, shortest)};
}

static void note_left_part(void *subject) {
    struct simulated_host *host = subject;
    struct left_part *left = ARRAY_ADD(host->world->directory);
    left->host = host;
    report_pack(host->part, &left->packed);
}

static void leave_part(struct simulated_host *host) {
    host->has_left_part = true;
    if (host->world->site->is_shared)
        world_add(host, note_left_part, (struct event){.operations = WRITE_OPERATIONS});
}

static void finish(void *subject) {
    simulated_agent_finish(subject);
}

static void take_result(struct simulated_host *host) {
    host->has_result = true;
    bool lingers = is_in_tree(host) && host == host->world->failing;
    world_add(host, finish,
              (struct event){.delay = lingers ? wake_last_questions(host->world->host_count) : 0});
}

static void await_result(void *subject) {
    struct simulated_host *host = subject;
    const struct world *world = host->world;
    unsigned fanout = world->settings.fanout;
    if ((is_in_tree(host) && ask_pmix(host, host_parent(host->number, fanout), true)) ||
        (host->has_left_part && world->site->is_shared && world->outcome.summary)) {
        take_result(host);
        return;
    }
    if (!host->has_left_part && is_past(host, FALLBACK_AT))
        leave_part(host);
    bool is_leaf = !is_in_tree(host) || host_first_child(host->number, fanout) >= world->host_count;
    struct event next = pause_of(host, is_leaf ? wake_leaf_pause(world->host_count) : 0);
    next.operations = host->has_left_part && world->site->is_shared ? 2 * POLL_OPERATIONS : 0;
    world_add(host, await_result, next);
}

static void deliver(void *subject) {
    struct simulated_host *host = subject;
    reduction_finish(&host->reduction, host->part);
    if (is_in_tree(host))
        reduction_deliver(&host->reduction, host->part);
    else
        leave_part(host);
    await_result(host);
}

static void gather(void *subject) {
    struct simulated_host *host = subject;
    if (!is_in_tree(host))
        deliver(host);
    else if (reduction_step(&host->reduction, world_now(host)))
        world_add(host, deliver, (struct event){.cpu = cost_of(host).cpu});
    else
        world_add(host, gather, pause_of(host, 0));
}

static void print_summary(void *subject) {
    struct simulated_host *host = subject;
    struct world *world = host->world;
    uint32_t missing = world->launch.size - rankset_count(host->reduction.covered);
    world->outcome.missing_hosts = missing / (uint32_t)world->site->ranks_per_host;
    world->outcome.summary = world_now(host) - world->fault;
    take_result(host);
}

// Without a tree, the collector does the work of all hosts that would have had children.
static nanos collectors_cpu(const struct simulated_host *host) {
    const struct world *world = host->world;
    uint32_t last = is_in_tree(host) || world->host_count < 2
                        ? 0
                        : host_parent(world->host_count - 1, world->settings.fanout);
    nanos cpu = 0;
    for (uint32_t parent = 0; parent <= last; parent++)
        cpu += cost_of(&world->hosts[parent]).cpu;
    return cpu;
}

static void collect(void *subject);

static bool is_complete(const struct simulated_host *collector) {
    return rankset_count(collector->reduction.covered) == collector->world->launch.size;
}

static void conclude_or_pause(struct simulated_host *host) {
    enum { REPORT_OPERATIONS = 4 * WRITE_OPERATIONS };
    const struct site *site = host->world->site;
    // The summary does not wait for a slow server.
    nanos awaited = QUICK_SAVING / MAX(from_seconds(site->file_latency), 1);
    unsigned operations = site->is_shared ? (unsigned)MIN(awaited, REPORT_OPERATIONS) : 0;
    if (host->world->is_overdue || is_complete(host))
        world_add(host, print_summary,
                  (struct event){.operations = operations, .cpu = collectors_cpu(host)});
    else
        world_add(host, collect, pause_of(host, 0));
}

static bool is_needed(const struct simulated_host *collector, const struct left_part *left) {
    uint32_t lowest = left->host->number * (uint32_t)collector->world->site->ranks_per_host;
    return !rankset_has(collector->reduction.covered, lowest);
}

static void read_left_parts(void *subject) {
    struct simulated_host *host = subject;
    struct world *world = host->world;
    while (world->read < world->listed) {
        const struct left_part *left = &world->directory.items[world->read++];
        if (is_needed(host, left) && reduction_offer(&host->reduction, &left->packed)) {
            world_add(host, read_left_parts,
                      (struct event){.operations = POLL_OPERATIONS + READ_OPERATIONS});
            return;
        }
    }
    conclude_or_pause(host);
}

static void collect(void *subject) {
    struct simulated_host *host = subject;
    struct world *world = host->world;
    world->is_overdue = reduction_step(&host->reduction, world_now(host));
    bool looks = !is_in_tree(host) || world->is_overdue ||
                 world_now(host) > collection_outside_tree_at(&host->collection);
    if (is_complete(host) || !looks || !world->site->is_shared) {
        conclude_or_pause(host);
        return;
    }
    world->listed = world->directory.count;
    size_t names = world->listed + (host->waits ? world->host_count : 0);
    world_add(host, read_left_parts,
              (struct event){.operations = POLL_OPERATIONS + 1 + names / NAMES_PER_OPERATION});
}

static void join_tree(void *subject) {
    static const struct kvs_methods methods = {put_part, get_part};
    struct simulated_host *host = subject;
    struct world *world = host->world;
    uint32_t ranks = (uint32_t)world->site->ranks_per_host, lowest = host->number * ranks;
    host->part = report_create();
    host->part->size = world->launch.size;
    *ARRAY_ADD(host->part->hosts) =
        (struct host){intern_format("n%u", host->number), rankset_range(lowest, lowest + ranks)};
    host->kvs = (struct kvs){&methods, TRANSPORT_PMIX, world->host_count, host->number};
    struct schedule schedule = {collection_time_at(&host->collection, LEAVES_DUE),
                                collection_time_at(&host->collection, COLLECTOR_DUE),
                                world->settings.fanout};
    reduction_init(&host->reduction, is_in_tree(host) ? &host->kvs : NULL, host->number,
                   world->request.number, schedule);
    host->reduction.covered = report_covered(host->part);
    if (world->request.collector == lowest)
        conclude_or_pause(host);
    else
        gather(host);
}

static void await_connection(void *subject) {
    struct simulated_host *host = subject;
    nanos time = is_in_tree(host) ? from_seconds(host->world->site->connect_time) : 0;
    world_add(host, join_tree, (struct event){.delay = host->work.began + time - world_now(host)});
}

// Half of a snapshot's work comes before its last sample is due.
static void take_last_sample(void *subject) {
    struct simulated_host *host = subject;
    const struct request *request = &host->work.request;
    nanos due = host->work.began + (request->samples - 1) * request->interval;
    world_add(host, await_connection,
              (struct event){.delay = due - world_now(host),
                             .cpu = from_seconds(host->world->site->snapshot_cpu / 2)});
}

void simulated_worker_start(struct simulated_host *host) {
    collection_start_clock(&host->collection, &host->work, host->world->host_count);
    world_add(host, take_last_sample,
              (struct event){.cpu = from_seconds(host->world->site->snapshot_cpu / 2)});
}

void simulated_worker_release(struct simulated_host *host) {
    ARRAY_EACH (question, host->questions)
        free(*question);
    free(host->questions.items);
    reduction_release(&host->reduction);
    report_destroy(&host->part);
    buffer_release(&host->packed);
}
