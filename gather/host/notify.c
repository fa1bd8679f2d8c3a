#include "gather/host/notify.h"

#include "gather/protocol/job_info.h"

#define SEEN_FILE "seen"

void post_open(struct post *post, const struct settings *settings, const char *state_dir,
               const struct local_ranks *ranks_here) {
    *post = (struct post){
        .settings = settings, .ranks_here = ranks_here, .next = 1, .started = clock_wall()};
    job_dir_init(&post->dir, state_dir, &ranks_here->launch);
}

void post_close(struct post *post) {
    if (post->listed || (post->next > 1 && !job_dir_get(&post->dir, JOB_INFO_FILE, NULL)))
        directory_remove(post->dir.path);
    job_dir_release(&post->dir);
}

static const struct local_rank *lowest_member(const struct post *post) {
    return &post->ranks_here->locals.items[0];
}

bool post_prefers_pmix(const struct post *post) {
    return local_ranks_prefers_pmix(post->ranks_here) ||
           (post->sharing == SHARING_NO && local_ranks_can_use_pmix(post->ranks_here));
}

bool post_is_closed(const struct post *post) {
    return post->saw_job_info && !job_dir_exists(&post->dir);
}

void post_prepare_pmix(struct post *post) {
    const struct local_rank *lowest = lowest_member(post);
    if (!post->pmix && local_ranks_offers_pmix(post->ranks_here) && !lowest->gone &&
        shm_view_raw(lowest->target.shm)->phase != PHASE_LOADED)
        post->pmix = kvs_pmix_start(lowest->target.pid, lowest->target.start);
}

struct kvs *post_connect(struct post *post, nanos deadline) {
    enum phase phase = shm_view_raw(lowest_member(post)->target.shm)->phase;
    bool safe = phase == PHASE_RUNNING || phase == PHASE_ENDING;
    return post->listening      ? post->listening
           : post->pmix && safe ? kvs_pmix_connect(post->pmix, deadline)
                                : NULL;
}

// A rank that has just entered MPI_Finalize is probably about to leave, and a question to a host
// whose ranks have left makes a Slurm step end half a minute late.
static bool is_settled_in_mpi(const struct post *post, nanos time) {
    const struct local_rank *lowest = lowest_member(post);
    nanos age = clock_now() - lowest->phase_since;
    return !lowest->gone &&
           ((lowest->phase == PHASE_RUNNING && age >= time) ||
            (lowest->phase == PHASE_ENDING && age >= SECOND) ||
            (post->listening && shm_status(lowest->target.shm).awaits_answer[EVENT_PROFILE_END]));
}

static void tend_job_info(struct post *post) {
    enum phase phase = lowest_member(post)->phase;
    if (post->listed_at && clock_now() - post->listed_at < JOB_INFO_REFRESH &&
        (phase == post->listed_phase || phase != PHASE_RUNNING))
        return;
    post->listed_phase = phase;
    post->listed_at = clock_now();
    post->listed |= job_info_publish(&post->dir, post->ranks_here);
}

// With ranks placed in blocks or round robin, one of these is not on the first host.
static bool is_witness(const struct local_ranks *ranks_here) {
    uint32_t size = ranks_here->launch.size;
    return local_ranks_has(ranks_here, 1) || local_ranks_has(ranks_here, size / 2) ||
           local_ranks_has(ranks_here, size - 1);
}

static void find_sharing(struct post *post) {
    bool first = local_ranks_has(post->ranks_here, 0);
    if (!first && !post->saw_job_info) {
        post->saw_job_info = job_dir_get(&post->dir, JOB_INFO_FILE, NULL);
        if (post->saw_job_info && is_witness(post->ranks_here))
            job_dir_put(&post->dir, SEEN_FILE, &(struct buffer){0}, FILE_ONCE);
    }
    // Every host looks as soon as its ranks are through MPI_Init, and the job info is older.
    nanos patience = first && post->listed ? 300 * MILLISECOND : 150 * MILLISECOND;
    if (first ? job_dir_get(&post->dir, SEEN_FILE, NULL) : post->saw_job_info)
        post->sharing = SHARING_YES;
    else if (is_settled_in_mpi(post, patience))
        post->sharing = SHARING_NO;
}

void post_tend(struct post *post) {
    if (local_ranks_has(post->ranks_here, 0))
        tend_job_info(post);
    if (post->sharing != SHARING_YES && !local_ranks_is_whole_job(post->ranks_here))
        find_sharing(post);
    if (post->sharing == SHARING_NO && !post->listening && is_settled_in_mpi(post, 0)) {
        post_prepare_pmix(post);
        post->listening = post_connect(post, clock_now() + 2 * SECOND);
    }
}

static bool hear_from(struct post *post, uint32_t host, bool ask, struct request *request) {
    AUTO(buffer_release) struct buffer text = {0};
    return post->listening->methods->get(post->listening, host,
                                         incident_key("bell", post->next).text, ask, &text) &&
           request_decode(&text, request);
}

// Through PMIx a request spreads along the tree: each host listens to its parent and its children,
// and repeats what it hears.
static bool hear_neighbours(struct post *post, bool ask, struct request *request) {
    const struct kvs *kvs = post->listening;
    unsigned fanout = post->settings->fanout;
    ask &= is_settled_in_mpi(post, 0) && post->sharing != SHARING_YES && !post->job_is_ending;
    if (kvs->self && hear_from(post, host_parent(kvs->self, fanout), ask, request))
        return true;
    uint64_t first = host_first_child(kvs->self, fanout);
    for (uint64_t child = first; child < MIN(first + fanout, kvs->hosts); child++)
        if (hear_from(post, child, ask, request))
            return true;
    return false;
}

// An agent that starts late, or was stopped, finds incidents that are already over.
static bool is_over(const struct post *post, const struct request *request) {
    return request->time + request->budget < post->started ||
           (request->trigger >= TRIGGER_TIMEOUT && request->purpose != PURPOSE_RELEASE &&
            !request->kill &&
            job_dir_get(&post->dir, incident_key("done", request->number).text, NULL));
}

bool post_hear(struct post *post, bool ask, struct request *request) {
    for (; ask && request_hear(&post->dir, post->next, request); post->next++)
        if (!is_over(post, request))
            return true;
    return post->listening && hear_neighbours(post, ask, request);
}

bool post_ring(struct post *post, struct request *request) {
    struct request earlier;
    bool lost = post_hear(post, true, &earlier);
    request->number = post->next;
    if (!lost && job_dir_create(&post->dir) && !request_ring(&post->dir, request))
        lost = request_hear(&post->dir, post->next, &earlier);
    if (lost)
        *request = earlier;
    return !lost;
}
