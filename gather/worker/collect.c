#include "gather/worker/collect.h"

#include "gather/transport/tree_reduce.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/report_trim.h"

// The steps of a round, in percent of its time. Normally all is over long before the first.
enum {
    LEAVES_DUE = 15,
    COLLECTOR_DUE = 65,
    STRAY_AT = 72,    // no outcome yet: hosts leave their parts in the directory too
    STAND_IN_AT = 78, // and the host that rang collects them itself
    STAND_IN_DUE = 85,
    GIVE_UP_AT = 92, // each host writes its own part into the report directory
};

static nanos time_at(const struct gathering *work, int percent) {
    nanos spread = MIN(work->lead_time, work->budget * 9 / 10);
    return work->start + spread + (work->budget - spread) / 100 * percent;
}

// Polls quickly at first, when the answer is likely to be near.
static void pause_briefly(const struct gathering *work) {
    clock_pause(MIN(2 * MILLISECOND + (clock_now() - work->start) / 50, work->request_delay));
}

static struct short_string key_of(const struct gathering *work, const char *name) {
    return incident_key(name, work->number);
}

static void connect_pmix(struct gathering *work) {
    const struct rank_shm *lowest =
        shm_view_raw(work->incident->ranks_here->locals.items[0].target.shm);
    // The rank that failed is through MPI_Init, so ours will be in a moment.
    while (trigger_is_failure(work->request->trigger) && lowest->phase == PHASE_STARTING &&
           clock_now() < time_at(work, LEAVES_DUE))
        pause_briefly(work);
    work->kvs = post_connect(work->incident->post, time_at(work, LEAVES_DUE) + SECOND);
}

void gathering_begin(struct gathering *work, const struct incident *incident) {
    const struct request *request = &incident->request;
    *work = (struct gathering){.incident = incident,
                               .request = request,
                               .dir = &incident->post->dir,
                               .number = request->number,
                               .budget = request->budget};
    work->request_delay = request_interval(local_ranks_job_hosts(incident->ranks_here));
    work->lead_time =
        MIN(work->request_delay, request->budget * 6 / 10) + request_own_work(request);
    // Clocks differ, so the request's time is believed only as far as it is likely.
    work->start = clock_now() - MAX(0, MIN(clock_wall() - request->time, work->request_delay));
    if (!request->via_pmix || incident->post->sharing == SHARING_YES)
        return;
    AUTO(buffer_release) struct buffer text = {0};
    request_encode(request, &text);
    connect_pmix(work);
    if (work->kvs)
        kvs_put(work->kvs, key_of(work, "bell").text, &text);
}

nanos gathering_next_round(struct gathering *work) {
    enum { NEXT_ROUND = 1 << 30 };
    work->budget -= clock_now() - work->start;
    work->start = clock_now();
    work->lead_time = work->budget * 8 / 10;
    work->number += NEXT_ROUND;
    work->strayed = false;
    return work->start + work->lead_time;
}

// In a directory, hosts form a tree only if the launcher has numbered them.
static void choose_kvs(struct gathering *work) {
    const struct launch *launch = &work->incident->ranks_here->launch;
    if (work->request->via_pmix) {
        connect_pmix(work);
    } else if (launch->host_count > work->incident->post->settings->fanout &&
               work->request->trigger >= TRIGGER_TIMEOUT && work->request->collector == 0) {
        kvs_dir_init(&work->directory, work->dir, launch->host_count, launch->host_index);
        work->kvs = &work->directory.kvs;
    }
}

// A stray is a part that lies in the directory under its lowest rank, outside any tree.
static struct short_string own_stray(const struct gathering *work) {
    return short_format("%s.%u", key_of(work, "stray").text, rankset_first(work->own_ranks));
}

static void put_stray(struct gathering *work) {
    AUTO(buffer_release) struct buffer packed = {0};
    work->part->transport = MAX(work->part->transport, TRANSPORT_DIRECTORY);
    report_trim(work->part);
    report_pack(work->part, &packed);
    job_dir_put(work->dir, own_stray(work).text, &packed, FILE_ONCE);
    work->strayed = true;
}

void gathering_sweep(const struct job_dir *dir, uint32_t number, struct reduction *reduction) {
    struct short_string prefix = short_format("%s.", incident_key("stray", number).text);
    number_list ranks = job_dir_numbers(dir, prefix.text);
    ARRAY_EACH (rank, ranks) {
        AUTO(buffer_release) struct buffer packed = {0};
        if (!rankset_has(reduction->covered, *rank) &&
            job_dir_get(dir, short_format("%s%u", prefix.text, *rank).text, &packed))
            reduction_offer(reduction, &packed);
    }
    free(ranks.items);
}

static void start_reduction(const struct gathering *work, struct reduction *reduction,
                            uint32_t host, int due) {
    struct schedule schedule = {time_at(work, LEAVES_DUE), time_at(work, due),
                                work->incident->post->settings->fanout};
    reduction_init(reduction, work->kvs, host, work->number, schedule);
    reduction->covered = report_covered(work->part);
}

static void announce_outcome(const struct gathering *work, const struct buffer *text) {
    if (work->kvs)
        kvs_put(work->kvs, key_of(work, "done").text, text);
}

// Gathers the whole job, as its collector or in place of one that is silent.
static void collect(struct gathering *work, int due, struct outcome *outcome) {
    AUTO(reduction_release) struct reduction reduction;
    start_reduction(work, &reduction, 0, due);
    for (bool over = false; !over && rankset_count(reduction.covered) < work->part->size;) {
        pause_briefly(work);
        over = reduction_step(&reduction, clock_now());
        if (!work->kvs || over || clock_now() > work->start + work->request_delay + SECOND / 2)
            gathering_sweep(work->dir, work->number, &reduction);
        if (work->tell_progress)
            work->tell_progress(work, rankset_count(reduction.covered));
    }
    reduction_finish(&reduction, work->part);

    AUTO(buffer_release) struct buffer text = {0};
    outcome->uncollected = rankset_range(0, work->part->size);
    rankset_remove(&outcome->uncollected, reduction.covered);
    outcome->idle = work->part->idle;
    work->conclude(work, outcome);
    outcome_encode(outcome, &text);
    announce_outcome(work, &text);
    job_dir_put(work->dir, key_of(work, "done").text, &text, FILE_ONCE);
}

static bool is_cut_off(const struct gathering *work) {
    const struct post *post = work->incident->post;
    return work->kvs && work->kvs->transport == TRANSPORT_PMIX &&
           kvs_pmix_descriptor(post->pmix) < 0;
}

static void deliver(struct gathering *work) {
    AUTO(reduction_release) struct reduction reduction = {0};
    if (work->kvs) {
        start_reduction(work, &reduction, work->kvs->self, COLLECTOR_DUE);
        while (!reduction_step(&reduction, clock_now()) && !is_cut_off(work))
            pause_briefly(work);
        reduction_finish(&reduction, work->part);
    }
    if (!work->kvs || !reduction_deliver(&reduction, work->part))
        put_stray(work);
}

// The outcome comes down the tree. A parent that is silent for long is passed over.
static bool hear_outcome(const struct gathering *work, struct buffer *text) {
    unsigned fanout = work->incident->post->settings->fanout;
    bool overdue = clock_now() > time_at(work, COLLECTOR_DUE);
    for (uint32_t host = work->kvs ? work->kvs->self : 0; host > 0;) {
        host = host_parent(host, fanout);
        if (kvs_get(work->kvs, host, key_of(work, "done").text, text))
            return true;
        if (!overdue)
            break;
    }
    return (work->strayed || overdue || is_cut_off(work)) &&
           job_dir_get(work->dir, key_of(work, "done").text, text);
}

// The job's directory goes when the first host's agent does, which is after the outcome.
static bool has_missed_the_end(const struct gathering *work) {
    return (work->strayed || is_cut_off(work)) && post_is_closed(work->incident->post);
}

static bool await_outcome(struct gathering *work, struct outcome *outcome) {
    AUTO(buffer_release) struct buffer text = {0};
    bool shared = work->incident->post->sharing == SHARING_YES;
    for (; !hear_outcome(work, &text); pause_briefly(work)) {
        if (has_missed_the_end(work))
            return true;
        if (!work->strayed && (is_cut_off(work) || clock_now() > time_at(work, STRAY_AT)))
            put_stray(work);
        if (work->incident->rang && clock_now() > time_at(work, STAND_IN_AT)) {
            collect(work, STAND_IN_DUE, outcome);
            return true;
        }
        if (clock_now() > time_at(work, GIVE_UP_AT) || (is_cut_off(work) && !shared))
            return false;
    }
    announce_outcome(work, &text);
    job_dir_delete(work->dir, own_stray(work).text);
    return outcome_decode(&text, outcome) &&
           !(outcome->reported && rankset_meets(outcome->uncollected, work->own_ranks));
}

// What a host has put cannot be had once its ranks are gone.
void gathering_linger(const struct gathering *work) {
    if (!work->kvs || work->kvs->transport != TRANSPORT_PMIX)
        return;
    unsigned fanout = work->incident->post->settings->fanout;
    uint64_t child = host_first_child(work->kvs->self, fanout);
    uint64_t end = MIN(child + fanout, work->kvs->hosts);
    for (nanos deadline = clock_now() + SECOND; child < end && clock_now() < deadline;) {
        AUTO(buffer_release) struct buffer echo = {0};
        if (kvs_get(work->kvs, child, key_of(work, "done").text, &echo))
            child++;
        else
            clock_pause(2 * MILLISECOND);
    }
    if (work->kvs->self)
        clock_pause(100 * MILLISECOND);
}

bool gathering_run(struct gathering *work, struct report *part, struct outcome *outcome) {
    AUTO_RANKSET rankset *own_ranks = report_covered(part);
    work->part = part;
    work->own_ranks = own_ranks;
    if (!local_ranks_is_whole_job(work->incident->ranks_here))
        choose_kvs(work);
    if (local_ranks_has(work->incident->ranks_here, work->request->collector)) {
        collect(work, COLLECTOR_DUE, outcome);
        return true;
    }
    deliver(work);
    return await_outcome(work, outcome);
}
