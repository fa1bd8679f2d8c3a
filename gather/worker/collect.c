#include "gather/worker/collect.h"

#include "common/log.h"
#include "gather/policy/wake.h"
#include "gather/transport/fallback_parts.h"

#define CONNECT_GRACE SECOND
#define FALLBACK_GRACE (500 * MILLISECOND) // past a poll
#define LOST_PART_GRACE (300 * MILLISECOND)
#define ACK_TIME SECOND
#define ACK_POLL (2 * MILLISECOND)
// What a host has put stays there for so long, for its parent to fetch.
#define ACK_PICKUP_TIME (100 * MILLISECOND)

nanos collection_time_at(const struct collection *collection, int percent) {
    nanos spread = MIN(collection->lead_time, collection->budget * 9 / 10);
    return collection->start + spread + (collection->budget - spread) / 100 * percent;
}

static bool is_past(const struct collection *collection, int percent) {
    return clock_now() > collection_time_at(collection, percent);
}

// All steps must then be over while the ranks still wait, since the agent dies with them.
static void hurry_if_terminated(struct collection *collection) {
    const struct local_ranks *ranks = collection->work->ranks;
    if (collection->is_hurried || request_type(collection->request)->setting != WHILE_RANK_WAITS ||
        !launch_kills_agents(&ranks->launch))
        return;
    ARRAY_EACH (rank, ranks->list)
        collection->is_hurried |= local_rank_status(rank).awaits_answer[EVENT_SIGTERM];
    nanos left = sigterm_patience(&ranks->launch) / 2;
    if (collection->is_hurried)
        collection->budget = MIN(collection->budget, clock_now() - collection->start + left);
}

static uint32_t job_hosts(const struct collection *collection) {
    return local_ranks_job_hosts(collection->work->ranks);
}

// False if interrupted.
static bool pause_at_least(struct collection *collection, nanos shortest) {
    hurry_if_terminated(collection);
    nanos pause = wake_pause(job_hosts(collection), clock_now() - collection->start);
    return worker_wait(collection->work, clock_now() + MAX(pause, shortest));
}

static bool pause_briefly(struct collection *collection) {
    return pause_at_least(collection, 0);
}

static struct short_string result_key(const struct collection *collection) {
    return request_key(RESULT_KEY, collection->number);
}

static bool is_shared(const struct collection *collection) {
    return notify_connectivity(collection->work->notifier).sharing == SHARING_YES;
}

static void connect_pmix(struct collection *collection) {
    const struct work *work = collection->work;
    const struct local_rank *lowest = local_ranks_lowest(work->ranks);
    // The rank that failed is through MPI_Init, so ours will be in a moment.
    while (request_type(collection->request)->effect == EFFECT_FAILED &&
           local_rank_status(lowest).phase == PHASE_STARTING && !is_past(collection, LEAVES_DUE))
        pause_briefly(collection);
    work->status->uses_pmix = true;
    collection->kvs = notify_connect_pmix(
        work->notifier, collection_time_at(collection, LEAVES_DUE) + CONNECT_GRACE);
    if (!collection->kvs)
        log_line("PMIx cannot be used here");
}

void collection_start_clock(struct collection *collection, const struct work *work,
                            uint32_t hosts) {
    const struct request *request = &work->request;
    nanos poll_interval = request_poll_interval(hosts);
    collection->start = work->began - work->age;
    collection->budget = request->budget;
    collection->poll_interval = poll_interval;
    collection->lead_time =
        MIN(poll_interval, request->budget * 6 / 10) + request_own_work(request);
}

void collection_begin(struct collection *collection, const struct work *work) {
    const struct request *request = &work->request;
    *collection = (struct collection){
        .work = work, .request = request, .dir = &work->notifier->dir, .number = request->number};
    collection_start_clock(collection, work, job_hosts(collection));
    if (request->route != ROUTE_PMIX || !work->relays_request)
        return;
    AUTO(buffer_release) struct buffer text = {0};
    request_encode(request, &text);
    connect_pmix(collection);
    if (collection->kvs)
        kvs_put(collection->kvs, request_key(REQUEST_KEY, request->number).text, &text);
    work->status->uses_pmix = false;
}

nanos collection_next_round(struct collection *collection) {
    enum { NEXT_ROUND = 1 << 30 };
    collection->budget -= clock_now() - collection->start;
    collection->start = clock_now();
    collection->lead_time = collection->budget * 8 / 10;
    collection->number += NEXT_ROUND;
    collection->left_fallback_part = false;
    return collection->start + collection->lead_time;
}

static void join_tree(struct collection *collection) {
    const struct launch *launch = &collection->work->ranks->launch;
    if (collection->request->route == ROUTE_PMIX) {
        connect_pmix(collection);
    } else if (collection->request->route == ROUTE_DIRECTORY_TREE && launch->host_count) {
        kvs_dir_init(&collection->directory, collection->dir, launch->host_count,
                     launch->host_index);
        collection->kvs = &collection->directory.kvs;
    }
}

static void leave_fallback_part(struct collection *collection) {
    log_line("leaving the part in the job's directory");
    fallback_part_put(collection->dir, collection->number, rankset_first(collection->own_ranks),
                      collection->part);
    collection->left_fallback_part = true;
}

static struct schedule schedule_of(const struct collection *collection, int due) {
    return (struct schedule){collection_time_at(collection, LEAVES_DUE),
                             collection_time_at(collection, due),
                             collection->work->settings->fanout};
}

// Returns true when nothing more is awaited. The round's time may have been cut meanwhile.
static bool step_reduction(const struct collection *collection, struct reduction *reduction,
                           int due) {
    reduction->schedule = schedule_of(collection, due);
    return reduction_step(reduction, clock_now());
}

static void start_reduction(const struct collection *collection, struct reduction *reduction,
                            uint32_t host, int due) {
    reduction_init(reduction, collection->kvs, host, collection->number,
                   schedule_of(collection, due));
    reduction->covered = report_covered(collection->part);
}

// In a tree this is also a host's acknowledgement to its parent.
static void pass_result_on(const struct collection *collection, const struct buffer *text) {
    if (collection->kvs)
        kvs_put(collection->kvs, result_key(collection).text, text);
}

nanos collection_outside_tree_at(const struct collection *collection) {
    return collection->start + collection->poll_interval + FALLBACK_GRACE;
}

static bool may_be_outside_tree(const struct collection *collection) {
    return !collection->kvs || clock_now() > collection_outside_tree_at(collection);
}

// Their part is unlikely to come, and the launcher may kill the others a second after their death.
static bool lacks_only_lost_ranks(const struct collection *collection,
                                  const struct reduction *reduction) {
    AUTO_RANKSET rankset *known = request_lost_ranks(collection->request);
    if (!known || clock_now() < collection->work->began + LOST_PART_GRACE)
        return false;
    rankset_join(&known, reduction->covered);
    return rankset_count(known) >= collection->part->size;
}

// Collects the whole job, as its collector or in place of one that is silent.
static enum collection_end collect(struct collection *collection, int due, struct result *result) {
    AUTO(reduction_release) struct reduction reduction;
    uint32_t size = collection->part->size;
    start_reduction(collection, &reduction, 0, due);
    for (bool over = false; !over && rankset_count(reduction.covered) < size;) {
        if (!pause_briefly(collection))
            return COLLECTION_INTERRUPTED;
        over = step_reduction(collection, &reduction, due) ||
               lacks_only_lost_ranks(collection, &reduction);
        if (rankset_count(reduction.covered) < size && (over || may_be_outside_tree(collection)))
            fallback_parts_scan(collection->dir, collection->number, &reduction);
        if (collection->tell_progress)
            collection->tell_progress(collection, rankset_count(reduction.covered));
    }
    reduction_finish(&reduction, collection->part);
    log_line("collected %u of %u ranks", rankset_count(reduction.covered), size);

    AUTO(buffer_release) struct buffer text = {0};
    result->uncollected = rankset_range(0, size);
    rankset_remove(&result->uncollected, reduction.covered);
    result->idle = collection->part->idle;
    collection->conclude(collection, result);
    result_encode(result, &text);
    pass_result_on(collection, &text);
    job_dir_put(collection->dir, result_key(collection).text, &text, FILE_ONCE);
    return COLLECTION_DONE;
}

static bool has_lost_pmix(const struct collection *collection) {
    return collection->kvs && collection->kvs->transport == TRANSPORT_PMIX &&
           kvs_pmix_descriptor(collection->work->notifier->pmix) < 0;
}

// Returns false if interrupted.
static bool deliver(struct collection *collection) {
    AUTO(reduction_release) struct reduction reduction = {0};
    if (collection->kvs) {
        start_reduction(collection, &reduction, collection->kvs->self, COLLECTOR_DUE);
        while (!step_reduction(collection, &reduction, COLLECTOR_DUE) && !has_lost_pmix(collection))
            if (!pause_briefly(collection))
                return false;
        reduction_finish(&reduction, collection->part);
    }
    if (!collection->kvs || !reduction_deliver(&reduction, collection->part))
        leave_fallback_part(collection);
    return true;
}

// The result comes down the tree. A parent that is silent for long is passed over.
static bool receive_result(const struct collection *collection, struct buffer *text) {
    bool overdue = is_past(collection, COLLECTOR_DUE);
    for (uint32_t host = collection->kvs ? collection->kvs->self : 0; host > 0;) {
        host = host_parent(host, collection->work->settings->fanout);
        if (kvs_get(collection->kvs, host, result_key(collection).text, text))
            return true;
        if (!overdue)
            break;
    }
    return (collection->left_fallback_part || overdue) &&
           job_dir_get(collection->dir, result_key(collection).text, text);
}

// The directory is removed only some polls after its last result. A host that was too slow to read
// that has nothing more to wait for.
static bool has_missed_result(const struct collection *collection) {
    return collection->left_fallback_part && !collection->work->sent_here &&
           is_shared(collection) && !job_dir_exists(collection->dir) && !job_dir_is_stalled();
}

static bool is_leaf(const struct collection *collection) {
    const struct kvs *kvs = collection->kvs;
    return !kvs || host_first_child(kvs->self, collection->work->settings->fanout) >= kvs->hosts;
}

static enum collection_end await_result(struct collection *collection, struct result *result) {
    AUTO(buffer_release) struct buffer text = {0};
    while (!receive_result(collection, &text)) {
        if (has_missed_result(collection))
            return COLLECTION_DONE;
        if (!collection->left_fallback_part &&
            (has_lost_pmix(collection) || is_past(collection, FALLBACK_AT)))
            leave_fallback_part(collection);
        if (collection->work->sent_here && is_past(collection, BACKUP_AT)) {
            log_line("the collector is silent; collecting in its place");
            return collect(collection, BACKUP_DUE, result);
        }
        if (is_past(collection, GIVE_UP_AT) ||
            (has_lost_pmix(collection) && !is_shared(collection)))
            return COLLECTION_FAILED;
        if (!pause_at_least(collection,
                            is_leaf(collection) ? wake_leaf_pause(job_hosts(collection)) : 0))
            return COLLECTION_INTERRUPTED;
    }
    pass_result_on(collection, &text);
    if (collection->left_fallback_part)
        fallback_part_delete(collection->dir, collection->number,
                             rankset_first(collection->own_ranks));
    bool is_collected =
        result_decode(&text, result) &&
        !(result->reported && rankset_meets(result->uncollected, collection->own_ranks));
    return is_collected ? COLLECTION_DONE : COLLECTION_FAILED;
}

// What a host has put into PMIx cannot be had once its ranks are gone.
void collection_wait_for_acks(const struct collection *collection) {
    struct kvs *kvs = collection->kvs;
    if (!kvs || kvs->transport != TRANSPORT_PMIX)
        return;
    unsigned fanout = collection->work->settings->fanout;
    uint64_t child = host_first_child(kvs->self, fanout), end = MIN(child + fanout, kvs->hosts);
    for (nanos deadline = clock_now() + ACK_TIME + wake_leaf_pause(job_hosts(collection));
         child < end && clock_now() < deadline;) {
        AUTO(buffer_release) struct buffer ack = {0};
        if (kvs_get(kvs, child, result_key(collection).text, &ack))
            child++;
        else
            clock_pause(ACK_POLL);
    }
    if (kvs->self)
        clock_pause(ACK_PICKUP_TIME);
}

// The collector's part is then needed by whoever takes over.
static bool may_be_killed_first(const struct collection *collection) {
    const struct local_ranks *ranks = collection->work->ranks;
    const struct request_type *type = request_type(collection->request);
    return launch_kills_agents(&ranks->launch) &&
           local_ranks_has(ranks, collection->request->collector) &&
           type->setting == WHILE_JOB_ENDS && type->delivery == DELIVER_REPORT;
}

enum collection_end collection_run(struct collection *collection, struct report *part,
                                   struct result *result) {
    const struct local_ranks *ranks = collection->work->ranks;
    AUTO_RANKSET rankset *own_ranks = report_covered(part);
    collection->part = part;
    collection->own_ranks = own_ranks;
    if (!worker_wait(collection->work, 0))
        return COLLECTION_INTERRUPTED;
    if (request_type(collection->request)->delivery == DELIVER_IF_KILLED) {
        leave_fallback_part(collection);
        return COLLECTION_DONE;
    }
    if (!local_ranks_is_whole_job(ranks))
        join_tree(collection);
    if (may_be_killed_first(collection))
        leave_fallback_part(collection);
    if (local_ranks_has(ranks, collection->request->collector))
        return collect(collection, COLLECTOR_DUE, result);
    return deliver(collection) ? await_result(collection, result) : COLLECTION_INTERRUPTED;
}
