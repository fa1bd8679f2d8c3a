#include "gather/policy/route.h"

// Above this many hosts, a tree through PMIx is worth a launcher's small objections.
enum { MANY_HOSTS = 256 };
// What hosts get to answer in, once they have polled, if some may have no agent or no way to us.
#define SHORT_ANSWER_TIME (3 * SECOND)

bool route_offers_pmix(const struct connectivity *connectivity) {
    return launcher_traits(connectivity->launch->launcher)->pmix != USE_PMIX_NEVER &&
           connectivity->launch->has_pmix && !connectivity->is_whole_job &&
           !connectivity->first_host_is_gone;
}

bool route_connects_on_demand(const struct launch *launch) {
    return launcher_traits(launch->launcher)->pmix == USE_PMIX_FOR_FAILURES;
}

bool route_can_connect(const struct connectivity *connectivity) {
    return connectivity->phase == PHASE_RUNNING || connectivity->phase == PHASE_ENDING ||
           (connectivity->awaits_profile && route_connects_on_demand(connectivity->launch));
}

bool route_is_doomed(const struct connectivity *connectivity) {
    return launch_kills_agents(connectivity->launch) && connectivity->is_deserted &&
           !connectivity->is_whole_job && connectivity->sharing == SHARING_YES;
}

static bool launcher_welcomes_pmix(const struct connectivity *connectivity) {
    enum pmix_use use = launcher_traits(connectivity->launch->launcher)->pmix;
    return use == USE_PMIX_ALWAYS ||
           (use == USE_PMIX_IN_LARGE_JOBS && connectivity->hosts > MANY_HOSTS);
}

static bool uses_pmix(const struct request_type *type, const struct connectivity *connectivity) {
    if (!route_offers_pmix(connectivity))
        return false;
    // A rank that is through MPI_Init shows that all others will be in a moment.
    if (type->setting == WHILE_RANK_WAITS)
        return connectivity->failing_phase == PHASE_RUNNING;
    // A new connection could hang a launcher that is ending the job.
    if (type->setting == WHILE_JOB_ENDS)
        return connectivity->listens_on_pmix && route_can_connect(connectivity);
    // A connection that is there already outlasts MPI_Finalize.
    if (connectivity->listens_on_pmix && connectivity->sharing != SHARING_YES)
        return true;
    return route_can_connect(connectivity) &&
           (connectivity->sharing == SHARING_NO ||
            (!type->avoids_pmix && launcher_welcomes_pmix(connectivity)));
}

// The tree's root is the first host, and only the launcher can number the others.
static bool forms_tree(const struct request_type *type, const struct connectivity *connectivity,
                       const struct settings *settings) {
    return type->setting == WHILE_JOB_RUNS && connectivity->lowest_rank == 0 &&
           connectivity->launch->host_count > settings->fanout;
}

// The other hosts' ranks may have finished, unless MPI holds them or their agents stay anyway.
static bool are_others_there(const struct connectivity *connectivity) {
    if (!connectivity->failing_is_worker)
        return connectivity->failing_phase == PHASE_RUNNING;
    return connectivity->is_whole_job ||
           (connectivity->sharing == SHARING_YES &&
            launcher_traits(connectivity->launch->launcher)->restarts_ranks);
}

static bool may_lack_hosts(const struct request *request, const struct connectivity *connectivity) {
    bool is_cut_off = connectivity->sharing == SHARING_NO &&
                      (request->route != ROUTE_PMIX || !connectivity->listens_on_pmix);
    bool is_outside_mpi =
        request_type(request)->setting == WHILE_RANK_WAITS && !are_others_there(connectivity);
    return is_cut_off || is_outside_mpi || connectivity->first_host_is_gone ||
           request->kind == REQUEST_PING || request->kind == REQUEST_SIGTERM_PROBE ||
           request->kind == REQUEST_HOST_LOST;
}

static nanos budget_of(const struct request *request, const struct connectivity *connectivity) {
    nanos brief = SHORT_ANSWER_TIME + 2 * request_poll_interval(connectivity->hosts);
    if (request->cores)
        return request->budget;
    if (may_lack_hosts(request, connectivity))
        return MIN(request->budget, request_own_work(request) + brief);
    return request_type(request)->setting == WHILE_JOB_ENDS ? MIN(request->budget, 2 * brief)
                                                            : request->budget;
}

void route_choose(struct request *request, const struct connectivity *connectivity,
                  const struct settings *settings) {
    const struct request_type *type = request_type(request);
    request->route = uses_pmix(type, connectivity)              ? ROUTE_PMIX
                     : forms_tree(type, connectivity, settings) ? ROUTE_DIRECTORY_TREE
                                                                : ROUTE_DIRECTORY;
    request->collector = request->route != ROUTE_DIRECTORY ? 0
                         : route_is_doomed(connectivity)   ? connectivity->lowest_elsewhere
                                                           : connectivity->lowest_rank;
    request->budget = budget_of(request, connectivity);
}
