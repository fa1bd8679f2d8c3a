#include "gather/host/notify.h"

#include "gather/protocol/job_info.h"

#define SEEN_FILE "seen"

void post_open(struct post *post, const struct settings *settings, const char *state_dir,
               const struct roster *roster) {
    *post =
        (struct post){.settings = settings, .roster = roster, .next = 1, .started = clock_wall()};
    job_dir_init(&post->dir, state_dir, &roster->launch);
}

void post_close(struct post *post) {
    if (post->listed || (post->next > 1 && !job_dir_get(&post->dir, LISTING_FILE, NULL)))
        directory_remove(post->dir.path);
    job_dir_release(&post->dir);
}

static const struct member *lowest_member(const struct post *post) {
    return &post->roster->members.items[0];
}

bool post_prefers_pmix(const struct post *post) {
    return roster_prefers_pmix(post->roster) ||
           (post->sharing == SHARING_NO && roster_can_use_pmix(post->roster));
}

bool post_is_closed(const struct post *post) {
    return post->saw_listing && !job_dir_exists(&post->dir);
}

void post_prepare_pmix(struct post *post) {
    const struct member *lowest = lowest_member(post);
    if (!post->pmix && roster_offers_pmix(post->roster) && !lowest->gone &&
        lowest->target.slot->phase != PHASE_BEFORE_MPI)
        post->pmix = pmix_exchange_start(lowest->target.pid, lowest->target.start);
}

struct exchange *post_connect(struct post *post, nanos deadline) {
    enum phase phase = lowest_member(post)->target.slot->phase;
    bool safe = phase == PHASE_RUNNING || phase == PHASE_IN_FINALIZE;
    return post->listening      ? post->listening
           : post->pmix && safe ? pmix_exchange_connect(post->pmix, deadline)
                                : NULL;
}

// A rank that has just entered MPI_Finalize is probably about to leave, and a question to a host
// whose ranks have left makes a Slurm step end half a minute late.
static bool is_settled_in_mpi(const struct post *post, nanos time) {
    const struct member *lowest = lowest_member(post);
    nanos age = clock_now() - lowest->phase_since;
    return !lowest->gone && ((lowest->phase == PHASE_RUNNING && age >= time) ||
                             (lowest->phase == PHASE_IN_FINALIZE && age >= SECOND) ||
                             (post->listening && notice_is_open(&lowest->target.slot->ending)));
}

static void tend_listing(struct post *post) {
    enum phase phase = lowest_member(post)->phase;
    if (post->listed_at && clock_now() - post->listed_at < LISTING_REFRESH &&
        (phase == post->listed_phase || phase != PHASE_RUNNING))
        return;
    post->listed_phase = phase;
    post->listed_at = clock_now();
    post->listed |= listing_publish(&post->dir, post->roster);
}

// With ranks placed in blocks or round robin, one of these is not on the first host.
static bool is_witness(const struct roster *roster) {
    uint32_t size = roster->launch.size;
    return roster_has(roster, 1) || roster_has(roster, size / 2) || roster_has(roster, size - 1);
}

static void find_sharing(struct post *post) {
    bool first = roster_has(post->roster, 0);
    if (!first && !post->saw_listing) {
        post->saw_listing = job_dir_get(&post->dir, LISTING_FILE, NULL);
        if (post->saw_listing && is_witness(post->roster))
            job_dir_put(&post->dir, SEEN_FILE, &(struct buffer){0}, FILE_ONCE);
    }
    // Every host looks as soon as its ranks are through MPI_Init, and the listing is older.
    nanos patience = first && post->listed ? 300 * MILLISECOND : 150 * MILLISECOND;
    if (first ? job_dir_get(&post->dir, SEEN_FILE, NULL) : post->saw_listing)
        post->sharing = SHARING_YES;
    else if (is_settled_in_mpi(post, patience))
        post->sharing = SHARING_NO;
}

void post_tend(struct post *post) {
    if (roster_has(post->roster, 0))
        tend_listing(post);
    if (post->sharing != SHARING_YES && !roster_is_whole_job(post->roster))
        find_sharing(post);
    if (post->sharing == SHARING_NO && !post->listening && is_settled_in_mpi(post, 0)) {
        post_prepare_pmix(post);
        post->listening = post_connect(post, clock_now() + 2 * SECOND);
    }
}

static bool hear_from(struct post *post, uint32_t host, bool ask, struct bell *bell) {
    AUTO(buffer_release) struct buffer text = {0};
    return post->listening->methods->get(post->listening, host,
                                         incident_key("bell", post->next).text, ask, &text) &&
           bell_decode(&text, bell);
}

// Through PMIx a bell spreads along the tree: each host listens to its parent and its children,
// and repeats what it hears.
static bool hear_neighbours(struct post *post, bool ask, struct bell *bell) {
    const struct exchange *exchange = post->listening;
    unsigned fanout = post->settings->fanout;
    ask &= is_settled_in_mpi(post, 0) && post->sharing != SHARING_YES && !post->job_is_ending;
    if (exchange->self && hear_from(post, host_parent(exchange->self, fanout), ask, bell))
        return true;
    uint64_t first = host_first_child(exchange->self, fanout);
    for (uint64_t child = first; child < MIN(first + fanout, exchange->hosts); child++)
        if (hear_from(post, child, ask, bell))
            return true;
    return false;
}

// An agent that starts late, or was stopped, finds incidents that are already over.
static bool is_over(const struct post *post, const struct bell *bell) {
    return bell->time + bell->budget < post->started ||
           (bell->trigger >= TRIGGER_TIMEOUT && bell->purpose != PURPOSE_RELEASE && !bell->kill &&
            job_dir_get(&post->dir, incident_key("done", bell->number).text, NULL));
}

bool post_hear(struct post *post, bool ask, struct bell *bell) {
    for (; ask && bell_hear(&post->dir, post->next, bell); post->next++)
        if (!is_over(post, bell))
            return true;
    return post->listening && hear_neighbours(post, ask, bell);
}

bool post_ring(struct post *post, struct bell *bell) {
    struct bell earlier;
    bool lost = post_hear(post, true, &earlier);
    bell->number = post->next;
    if (!lost && job_dir_create(&post->dir) && !bell_ring(&post->dir, bell))
        lost = bell_hear(&post->dir, post->next, &earlier);
    if (lost)
        *bell = earlier;
    return !lost;
}
