#include "gather/host/notify.h"

#include <errno.h>

#include "common/ancestry.h"
#include "common/log.h"
#include "gather/host/summons.h"
#include "gather/protocol/job_info.h"
#include "gather/protocol/result.h"
#include "tree-merge/model/intern.h"

#define ACK_FILE "ack"
// Every host looks for the job's file as soon as its ranks are through MPI_Init, and the file is
// older than that. The first host waits for that look and for the acknowledgement.
#define LOOK_TIME (150 * MILLISECOND)
#define ACK_TIME (300 * MILLISECOND)
#define CONNECT_TIME (2 * SECOND)
// A rank that has been in MPI_Finalize for so long waits there, rather than being about to leave.
#define SETTLED_IN_FINALIZE SECOND
// A check at each poll would double an idle agent's file operations.
#define DEPUTY_CHECK_INTERVAL (2 * SECOND)
// How often the other hosts get to poll the directory before it is removed.
enum { POLLS_BEFORE_REMOVAL = 3 };

void notify_open(struct notifier *notifier, const struct settings *settings, const char *state_dir,
                 const struct local_ranks *ranks) {
    *notifier = (struct notifier){.settings = settings, .ranks = ranks, .next = 1};
    job_dir_init(&notifier->dir, state_dir, &ranks->launch);
}

// If the first host has not listed the job, or no longer does, the directory is its last sender's.
static bool is_directory_ours(const struct notifier *notifier) {
    struct request later;
    return (notifier->listed || notifier->has_sent) &&
           !job_dir_get(&notifier->dir, JOB_INFO_FILE, NULL) &&
           request_poll(&notifier->dir, notifier->next, &later) != POLL_FOUND;
}

void notify_close(struct notifier *notifier) {
    const struct local_ranks *ranks = notifier->ranks;
    if (notifier->listed)
        job_dir_delete(&notifier->dir, JOB_INFO_FILE);
    // The rank may be waiting for this, and after MPI_Finalize the others need no news.
    bool is_awaited =
        launch_awaits_tidying(&ranks->launch) && local_ranks_lowest(ranks)->phase == PHASE_ENDED;
    bool others_poll =
        !local_ranks_is_whole_job(ranks) && notifier->sharing != SHARING_NO && !is_awaited;
    if (others_poll && is_directory_ours(notifier))
        clock_pause(POLLS_BEFORE_REMOVAL * request_poll_interval(local_ranks_job_hosts(ranks)));
    if (others_poll ? is_directory_ours(notifier) : notifier->listed || notifier->has_sent)
        job_dir_remove(&notifier->dir);
    job_dir_release(&notifier->dir);
}

void notify_restart(struct notifier *notifier) {
    notifier->has_caught_up = false;
    notifier->listed_at = 0;
}

static uint32_t lowest_elsewhere(const struct local_ranks *ranks) {
    uint32_t rank = 0;
    while (rank < ranks->list.count && ranks->list.items[rank].target.rank == rank)
        rank++;
    return rank;
}

struct connectivity notify_connectivity(const struct notifier *notifier) {
    const struct local_ranks *ranks = notifier->ranks;
    const struct local_rank *lowest = local_ranks_lowest(ranks);
    const struct local_rank *failing = local_ranks_failing(ranks);
    return (struct connectivity){
        .launch = &ranks->launch,
        .hosts = local_ranks_job_hosts(ranks),
        .is_whole_job = local_ranks_is_whole_job(ranks),
        .lowest_rank = lowest->target.rank,
        .lowest_elsewhere = lowest_elsewhere(ranks),
        .is_deserted = !local_ranks_alive(ranks),
        .awaits_profile =
            !lowest->gone && local_rank_status(lowest).awaits_answer[EVENT_PROFILE_END],
        .phase = lowest->gone ? PHASE_ENDED : local_rank_status(lowest).phase,
        .failing_phase = failing ? local_rank_status(failing).phase : PHASE_LOADED,
        .failing_is_worker = failing && local_rank_status(failing).is_worker,
        .sharing = job_dir_is_stalled() ? SHARING_NO : notifier->sharing,
        .listens_on_pmix = notifier->listening != NULL,
        .first_host_is_gone = notifier->job_is_over};
}

// The nearest launcher above a rank, or else the rank itself if it is the whole job.
static pid_t launcher_above(const struct local_ranks *ranks) {
    pid_t rank = local_ranks_lowest(ranks)->target.pid, launcher = ancestry_find_launcher(rank);
    return !launcher && ranks->launch.size == 1 ? rank : launcher;
}

// A client that reads the directory shows by that that it is shared.
static enum route route_for_clients(const struct notifier *notifier) {
    struct request request = request_make(REQUEST_SNAPSHOT, 0);
    struct connectivity connectivity = notify_connectivity(notifier);
    connectivity.sharing = SHARING_YES;
    route_choose(&request, &connectivity, notifier->settings);
    return request.route;
}

void notify_describe_job(const struct notifier *notifier, struct buffer *out) {
    const struct local_ranks *ranks = notifier->ranks;
    struct launch_origin origin = launch_origin(getenv(LAUNCH_VARIABLE));
    uint32_t stated = local_ranks_is_whole_job(ranks) ? 1 : ranks->launch.stated_hosts;
    struct job_info info = {.launch = ranks->launch,
                            .command = local_ranks_lowest(ranks)->command,
                            .hosts = stated ? stated : local_ranks_job_hosts(ranks),
                            .hosts_known = stated > 0,
                            .route = route_for_clients(notifier),
                            .started = ranks->started,
                            .rank_pid = local_ranks_lowest(ranks)->target.pid,
                            .rank_start = local_ranks_lowest(ranks)->target.start,
                            .host = intern(proc_host_name())};
    info.launcher_host = origin.pid ? intern(origin.host) : info.host;
    info.launchers[0] = origin.pid;
    info.launchers[1] = info.launcher_host == info.host ? launcher_above(ranks) : 0;
    info.launched = info.launcher_host == info.host ? info.started : origin.time;
    job_info_encode(&info, out);
}

void notify_prepare_pmix(struct notifier *notifier) {
    const struct local_rank *lowest = local_ranks_lowest(notifier->ranks);
    struct connectivity connectivity = notify_connectivity(notifier);
    if (!notifier->pmix && route_offers_pmix(&connectivity) && !lowest->gone &&
        connectivity.phase != PHASE_LOADED)
        notifier->pmix = kvs_pmix_start(
            &lowest->target, launcher_traits(connectivity.launch->launcher)->pmix_needs_finalize);
}

struct kvs *notify_connect_pmix(struct notifier *notifier, nanos deadline) {
    if (notifier->listening)
        return notifier->listening;
    struct connectivity connectivity = notify_connectivity(notifier);
    bool may_connect = notifier->pmix && route_can_connect(&connectivity);
    return may_connect ? kvs_pmix_connect(notifier->pmix, deadline) : NULL;
}

void notify_connect_pmix_early(struct notifier *notifier) {
    if (notify_connectivity(notifier).phase == PHASE_RUNNING)
        notify_connect_pmix(notifier, 0);
}

static bool connects_on_demand(const struct notifier *notifier) {
    return route_connects_on_demand(&notifier->ranks->launch);
}

bool notify_is_summoned(const struct notifier *notifier) {
    return notifier->next <= notifier->summoned_for && clock_now() < notifier->summoned_until;
}

// A rank that has just entered MPI_Finalize is probably about to leave, and a question to a host
// whose ranks have left makes a Slurm step end half a minute late.
static bool is_settled_in_mpi(const struct notifier *notifier, nanos time) {
    const struct local_rank *lowest = local_ranks_lowest(notifier->ranks);
    nanos age = clock_now() - lowest->phase_since;
    bool waits_for_profile = (notifier->listening || connects_on_demand(notifier)) &&
                             local_rank_status(lowest).awaits_answer[EVENT_PROFILE_END];
    return !lowest->gone && local_rank_status(lowest).phase == lowest->phase &&
           ((lowest->phase == PHASE_RUNNING && age >= time) ||
            (lowest->phase == PHASE_ENDING && age >= SETTLED_IN_FINALIZE) || waits_for_profile);
}

// Requests are served in order, and a sender takes the first free number. So those that someone has
// removed are replaced by empty files, which every reader skips.
static void restore_numbers(const struct notifier *notifier) {
    uint32_t number = notifier->next - 1;
    while (number > 0 &&
           !job_dir_get(&notifier->dir, request_key(REQUEST_KEY, number).text, NULL) &&
           job_dir_put(&notifier->dir, request_key(REQUEST_KEY, number).text, &(struct buffer){0},
                       FILE_ONCE))
        number--;
}

static bool create_directory(const struct notifier *notifier) {
    if (!job_dir_create(&notifier->dir))
        return false;
    restore_numbers(notifier);
    return true;
}

static void list_job(struct notifier *notifier) {
    notifier->listed_at = clock_now();
    AUTO(buffer_release) struct buffer text = {0};
    notify_describe_job(notifier, &text);
    if (create_directory(notifier) &&
        job_dir_put(&notifier->dir, JOB_INFO_FILE, &text, FILE_REPLACE))
        notifier->listed = true;
    else
        log_line("cannot list the job in %s: %s", notifier->dir.path, strerror(errno));
}

// The next attempt may have another first host, or another key.
static void unlist_job(struct notifier *notifier) {
    if (notifier->listed && notifier->listed_at)
        job_dir_delete(&notifier->dir, JOB_INFO_FILE);
    notifier->listed_at = 0;
}

static bool is_listing_removed(const struct notifier *notifier) {
    return !notifier->job_is_ending && local_ranks_alive(notifier->ranks) &&
           local_ranks_lowest(notifier->ranks)->phase != PHASE_ENDED &&
           !job_dir_get(&notifier->dir, JOB_INFO_FILE, NULL) && errno == ENOENT;
}

static void keep_listed(struct notifier *notifier) {
    enum phase phase = local_ranks_lowest(notifier->ranks)->phase;
    bool is_fresh = notifier->listed_at && clock_now() - notifier->listed_at < JOB_INFO_REFRESH;
    bool has_begun_to_run = phase == PHASE_RUNNING && phase != notifier->listed_phase;
    if (is_fresh && !has_begun_to_run && !(notifier->listed && is_listing_removed(notifier)))
        return;
    notifier->listed_phase = phase;
    list_job(notifier);
}

static bool is_listing_overdue(struct notifier *notifier) {
    nanos age;
    if (clock_now() < notifier->listed_at + JOB_INFO_REFRESH)
        return false;
    notifier->listed_at = clock_now();
    return job_dir_age(&notifier->dir, JOB_INFO_FILE, &age) && age > 2 * JOB_INFO_REFRESH;
}

// The first host also removes the file when its ranks have ended, but says so first.
static void keep_listed_as_deputy(struct notifier *notifier) {
    nanos patience =
        POLLS_BEFORE_REMOVAL * request_poll_interval(local_ranks_job_hosts(notifier->ranks));
    if (!notifier->unlisted_since && clock_now() < notifier->next_deputy_check)
        return;
    notifier->next_deputy_check = clock_now() + DEPUTY_CHECK_INTERVAL;
    if (!is_listing_removed(notifier))
        notifier->unlisted_since = 0;
    else if (!notifier->unlisted_since)
        notifier->unlisted_since = clock_now();
    if (notifier->unlisted_since ? clock_now() < notifier->unlisted_since + patience
                                 : notifier->job_is_ending || !is_listing_overdue(notifier))
        return;
    log_line("listing the job in the first host's place");
    notifier->unlisted_since = 0;
    list_job(notifier);
}

// With ranks placed in blocks or round robin, one of these is not on the first host. It may join
// only after the host has seen the job's file.
bool notify_is_deputy(const struct notifier *notifier) {
    const struct local_ranks *ranks = notifier->ranks;
    uint32_t size = ranks->launch.size;
    return notifier->sharing == SHARING_YES && !local_ranks_has(ranks, 0) &&
           (local_ranks_has(ranks, 1) || local_ranks_has(ranks, size / 2) ||
            local_ranks_has(ranks, size - 1));
}

// A container beside rank 0's sees the job's file whether or not other hosts do.
static bool is_on_first_of_several_hosts(const struct notifier *notifier) {
    const struct launch *launch = &notifier->ranks->launch;
    AUTO(buffer_release) struct buffer text = {0};
    struct job_info info;
    return launch->is_contained && launch->stated_hosts > 1 &&
           job_dir_get(&notifier->dir, JOB_INFO_FILE, &text) && job_info_decode(&text, &info) &&
           strcmp(info.host, proc_host_name()) == 0;
}

static void find_sharing(struct notifier *notifier) {
    bool first = local_ranks_has(notifier->ranks, 0) || is_on_first_of_several_hosts(notifier);
    bool is_listed = notifier->listed || !local_ranks_has(notifier->ranks, 0);
    enum sharing before = notifier->sharing;
    if (job_dir_get(&notifier->dir, first ? ACK_FILE : JOB_INFO_FILE, NULL))
        notifier->sharing = SHARING_YES;
    else if (is_settled_in_mpi(notifier, first && is_listed ? ACK_TIME : LOOK_TIME))
        notifier->sharing = SHARING_NO;
    if (notifier->sharing != before)
        log_line("%s is %sshared with the other hosts", notifier->dir.path,
                 notifier->sharing == SHARING_YES ? "" : "not seen to be ");
}

// A stall may pass, and is worth a connection only to a launcher that does not mind one.
static bool should_listen_on_pmix(const struct notifier *notifier) {
    bool is_harmless = launcher_traits(notifier->ranks->launch.launcher)->pmix == USE_PMIX_ALWAYS;
    if (connects_on_demand(notifier))
        return notify_is_summoned(notifier);
    return notifier->sharing == SHARING_NO || (is_harmless && job_dir_is_stalled());
}

static void start_listening(struct notifier *notifier) {
    if (notifier->listening || !should_listen_on_pmix(notifier) || !is_settled_in_mpi(notifier, 0))
        return;
    notify_prepare_pmix(notifier);
    notifier->listening = notify_connect_pmix(notifier, clock_now() + CONNECT_TIME);
    if (notifier->listening)
        log_line("listening for requests through PMIx");
}

void notify_take_summons(struct notifier *notifier, uint32_t number) {
    if (!connects_on_demand(notifier) || number < notifier->next)
        return;
    notifier->summoned_for = MAX(notifier->summoned_for, number);
    notifier->summoned_until = clock_now() + notifier->settings->max_analysis_time;
    start_listening(notifier);
}

void notify_prepare_to_send(struct notifier *notifier, const struct request *request) {
    const struct request_type *type = request_type(request);
    bool needs_others = type->part != PART_NONE || type->effect == EFFECT_FAILED;
    if (needs_others && notify_connectivity(notifier).sharing == SHARING_NO)
        notify_take_summons(notifier, notifier->next);
}

// All hosts see a SIGTERM, and the job's end, for themselves.
static bool needs_summons(const struct notifier *notifier, const struct request *request) {
    return connects_on_demand(notifier) && request->route == ROUTE_PMIX &&
           notify_connectivity(notifier).sharing != SHARING_YES &&
           request_type(request)->effect != EFFECT_TERMINATING &&
           request->kind != REQUEST_PROFILE_END;
}

// In MPI_Finalize it is too late, and the rank sees to it that the connection ends first.
void notify_hang_up(struct notifier *notifier) {
    if (!notifier->pmix || !connects_on_demand(notifier) || notify_is_summoned(notifier) ||
        notifier->job_is_ending || local_ranks_failing(notifier->ranks) ||
        notify_connectivity(notifier).phase != PHASE_RUNNING)
        return;
    kvs_pmix_hang_up(&notifier->pmix);
    notifier->listening = NULL;
}

void notify_tend(struct notifier *notifier) {
    if (local_ranks_may_return(notifier->ranks))
        unlist_job(notifier);
    else if (local_ranks_has(notifier->ranks, 0))
        keep_listed(notifier);
    else if (notifier->acknowledged)
        keep_listed_as_deputy(notifier);
    if (notifier->sharing != SHARING_YES && !local_ranks_is_whole_job(notifier->ranks))
        find_sharing(notifier);
    if (notify_is_deputy(notifier) && !notifier->acknowledged) {
        job_dir_put(&notifier->dir, ACK_FILE, &(struct buffer){0}, FILE_ONCE);
        notifier->acknowledged = true;
        notifier->listed_at = clock_now();
    }
    start_listening(notifier);
}

// It may be of a newer version of ATP. Later ones must still be served.
static void skip_unknown(struct notifier *notifier) {
    log_line("request %u is of an unknown kind or version, and is skipped", notifier->next);
    notifier->next++;
}

static bool receive_from(struct notifier *notifier, uint32_t host, bool poll,
                         struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    struct kvs *kvs = notifier->listening;
    if (!kvs->methods->get(kvs, host, request_key(REQUEST_KEY, notifier->next).text, poll, &text))
        return false;
    if (request_decode(&text, request))
        return true;
    skip_unknown(notifier);
    return false;
}

// Through PMIx a request spreads along the tree: each host listens to its parent and its children,
// and its worker repeats what it receives.
static bool receive_through_pmix(struct notifier *notifier, bool poll, struct request *request) {
    const struct kvs *kvs = notifier->listening;
    unsigned fanout = notifier->settings->fanout;
    poll &= is_settled_in_mpi(notifier, 0) && !notifier->job_is_ending &&
            (notify_connectivity(notifier).sharing != SHARING_YES || notify_is_summoned(notifier));
    if (kvs->self && receive_from(notifier, host_parent(kvs->self, fanout), poll, request))
        return true;
    uint64_t first = host_first_child(kvs->self, fanout);
    for (uint64_t child = first; child < MIN(first + fanout, kvs->hosts); child++)
        if (receive_from(notifier, child, poll, request))
            return true;
    return false;
}

// Where ranks are restarted, anything from before their start is about earlier ones.
static bool is_too_old(const struct notifier *notifier, const struct request *request) {
    const struct local_ranks *ranks = notifier->ranks;
    bool restarts = launcher_traits(ranks->launch.launcher)->restarts_ranks;
    nanos age;
    return job_dir_age(&notifier->dir, request_key(REQUEST_KEY, request->number).text, &age) &&
           age > (restarts ? clock_wall() - ranks->started : request->budget);
}

// An agent that starts late, or was stopped, finds requests that are over. Those that change the
// job's state hold for it all the same, unless they are from long before its start.
static bool is_over(const struct notifier *notifier, const struct request *request) {
    if (request_type(request)->effect == EFFECT_NONE && !request->kill &&
        job_dir_get(&notifier->dir, request_key(RESULT_KEY, request->number).text, NULL))
        return true;
    return !notifier->has_caught_up && is_too_old(notifier, request);
}

static bool receive_through_directory(struct notifier *notifier, struct request *request) {
    for (;;) {
        enum request_poll found = request_poll(&notifier->dir, notifier->next, request);
        notifier->has_caught_up |= found == POLL_NOTHING;
        if (found == POLL_NOTHING)
            return false;
        if (found == POLL_UNKNOWN)
            skip_unknown(notifier);
        else if (is_over(notifier, request))
            notifier->next++;
        else
            return true;
    }
}

bool notify_receive(struct notifier *notifier, bool poll, struct request *request) {
    bool found = (poll && receive_through_directory(notifier, request)) ||
                 (notifier->listening && receive_through_pmix(notifier, poll, request));
    notifier->next += found;
    return found;
}

bool notify_directory_interrupts(const struct notifier *notifier, const struct request *current) {
    struct request later;
    enum request_poll found;
    for (uint32_t number = notifier->next; (found = request_poll(&notifier->dir, number, &later));
         number++)
        if (found == POLL_FOUND && request_is_interrupted_by(current, &later))
            return true;
    return false;
}

bool notify_pmix_interrupts(const struct notifier *notifier, const struct request *current,
                            bool poll) {
    struct notifier ahead = *notifier;
    struct request later;
    return notifier->listening && receive_through_pmix(&ahead, poll, &later) &&
           request_is_interrupted_by(current, &later);
}

bool notify_send(struct notifier *notifier, struct request *request) {
    struct request earlier;
    for (bool is_taken = true; is_taken;) {
        if (notify_receive(notifier, true, &earlier)) {
            *request = earlier;
            return false;
        }
        request->number = notifier->next;
        if (create_directory(notifier) && request_broadcast(&notifier->dir, request))
            break;
        log_line("cannot write request %u in %s: %s", request->number, notifier->dir.path,
                 strerror(errno));
        is_taken = request_poll(&notifier->dir, request->number, &earlier) != POLL_NOTHING;
    }
    if (needs_summons(notifier, request))
        summons_send(&notifier->ranks->launch, request->number);
    notifier->next++;
    notifier->has_sent = true;
    return true;
}
