#include "gather/worker/worker.h"

#include "common/futex.h"
#include "common/log.h"
#include "gather/core/core_request.h"
#include "gather/host/long_waits.h"
#include "gather/policy/wake.h"
#include "gather/worker/local_report.h"
#include "gather/worker/publish.h"
#include "gather/worker/trace_delivery.h"

#define INTERRUPT_POLL (50 * MILLISECOND) // for an answer from PMIx
#define URGENT_PROFILE_TIME (100 * MILLISECOND)

static bool is_interrupted(const struct work *work) {
    static nanos next_poll;
    if (work->status->must_stop || !work->notifier->listening)
        return work->status->must_stop;
    bool poll = clock_now() >= next_poll, used_pmix = work->status->uses_pmix;
    if (poll)
        next_poll = clock_now() + request_poll_interval(local_ranks_job_hosts(work->ranks));
    work->status->uses_pmix = true;
    if (notify_pmix_interrupts(work->notifier, &work->request, poll))
        work->status->must_stop = true;
    work->status->uses_pmix = used_pmix;
    return work->status->must_stop;
}

bool worker_wait(const struct work *work, nanos deadline) {
    if (request_type(&work->request)->setting != WHILE_JOB_RUNS) {
        clock_pause(deadline - clock_now());
        return true;
    }
    while (!is_interrupted(work) && clock_now() < deadline)
        futex_wait(&work->status->must_stop, false, MIN(deadline - clock_now(), INTERRUPT_POLL));
    return !work->status->must_stop;
}

static struct request_summary summarize(const struct work *work, const struct result *result) {
    struct request_summary summary = {.reported = result->reported,
                                      .certain = result->certain,
                                      .kill = result->kill,
                                      .complete = !result->uncollected,
                                      .first = result->first ? FIRST_ELSEWHERE : FIRST_UNKNOWN,
                                      .idle = result->idle};
    ARRAY_EACH (rank, work->ranks->list)
        if (summary.first != FIRST_HERE && rankset_has(result->first, rank->target.rank)) {
            summary.first = FIRST_HERE;
            summary.first_rank = rank->target.rank;
        }
    return summary;
}

// The failing ranks keep waiting through this second round, or the launcher would kill the others
// before their cores were written.
static void take_cores(struct collection *collection, struct publisher *publisher,
                       const rankset *ranks) {
    const struct work *work = collection->work;
    const struct settings *settings = work->settings;
    AUTO(result_release) struct result result = {0};
    AUTO_REPORT struct report *part = local_report_ranks(work->ranks, &work->request);
    AUTO_FREE char *directory = settings->core_dir ? path_absolute(settings->core_dir)
                                                   : report_dir_find(&publisher->dir, true, NULL);
    struct core_plan plan = {ranks,
                             directory,
                             work->ranks->launch.id,
                             settings->max_core_size / rankset_count(ranks),
                             true,
                             collection_next_round(collection)};
    ARRAY_EACH (rank, work->ranks->list)
        core_request_write(&plan, &rank->target, part);
    collection->conclude = publish_cores;
    collection_run(collection, part, &result);
}

static bool keeps_profile(const struct work *work) {
    const struct request *request = &work->request;
    bool may_be_last = request->kill || (request_type(request)->delivery == DELIVER_REPORT &&
                                         request->kind != REQUEST_DUMP);
    return may_be_last && work->profile && !work->profile->duration && !work->without_symbols;
}

// The stacks must not wait long for it, least of all if the launcher is about to kill this host.
static void add_profile_so_far(const struct work *work, struct report *part) {
    bool is_urgent = request_type(&work->request)->trigger == TRIGGER_KILLED &&
                     launch_kills_agents(&work->ranks->launch);
    nanos patience = is_urgent ? URGENT_PROFILE_TIME : work->request.budget / 8;
    part->profile_so_far = local_report_ranks(work->ranks, &work->request);
    part->profile_so_far->trigger = TRIGGER_PROFILE;
    profile_process_collect(work->profile, part->profile_so_far, clock_now() + patience);
}

static struct report *take_part(const struct work *work) {
    const struct request *request = &work->request;
    enum request_part wanted = request_type(request)->part;
    struct report *part = wanted == PART_STACKS ? local_report_stacks(work)
                                                : local_report_ranks(work->ranks, request);
    if (wanted == PART_PROFILE && work->profile)
        profile_process_collect(work->profile, part, clock_now() + request->budget / 2);
    if (wanted == PART_STACKS && keeps_profile(work))
        add_profile_so_far(work, part);
    if (work->without_symbols && wanted == PART_STACKS)
        part->flags[RANK_UNSYMBOLIZED] = report_covered(part);
    return part;
}

static bool ends_the_ranks(const struct request *request, const struct result *result) {
    return result->kill || (request->kind == REQUEST_PROFILE_END && result->reported);
}

// Reading symbols is most of a snapshot's cost, and the MPI records prove a deadlock without them.
static bool needs_symbols(const struct work *work) {
    bool needs = !request_type(&work->request)->only_waiting;
    ARRAY_EACH (rank, work->ranks->list)
        needs |= long_wait_of(rank) && !local_rank_status(rank).in_call;
    return needs;
}

void worker_run(const struct work *work) {
    const struct request *request = &work->request;
    AUTO(publisher_release) struct publisher publisher;
    AUTO(result_release) struct result result = {0};
    struct collection collection;
    memory_keep_freed();
    if (work->without_symbols || !needs_symbols(work))
        elf_module_ignore_symbols();
    publisher_init(&publisher, work);
    collection_begin(&collection, work);
    if (request_type(request)->part == PART_NONE)
        return;
    trace_begin_request(work);
    collection.context = &publisher;
    collection.conclude = publish_parts;
    collection.tell_progress = publish_progress;
    AUTO_REPORT struct report *part = take_part(work);
    log_line("this host's part is ready");
    enum collection_end end = collection_run(&collection, part, &result);
    if (end == COLLECTION_INTERRUPTED) {
        work->status->summary.interrupted = true;
        return;
    }
    if (end == COLLECTION_DONE)
        work->status->summary = summarize(work, &result);
    else
        publish_uncollected_part(&publisher, part, &result);
    publish_relay(&collection);
    trace_end_request(work, &result);
    if (ends_the_ranks(request, &result))
        collection_wait_for_acks(&collection);
    if (result.cores)
        take_cores(&collection, &publisher, result.cores);
    if (request_type(request)->effect == EFFECT_FAILED && collection.kvs &&
        local_ranks_failing(work->ranks))
        clock_pause(wake_last_questions(local_ranks_job_hosts(work->ranks)));
}
