#include "signal-handler/recorder/collectives.h"

void collective_check_threads(struct thread_record *thread, const struct operation *now) {
    const struct thread_record *other = memberships[now->comm].last_thread;
    memberships[now->comm].last_thread = thread->tid ? thread : NULL;
    if (!other || !other->frame)
        return;
    struct operation theirs = *thread_newest(other);
    if (!other->frame || theirs.kind != OPERATION_COLLECTIVE || theirs.comm != now->comm)
        return;
    struct comm_info *comm = &recorder.shm->comms[now->comm];
    comm->concurrent[0] = call_key(theirs.call, theirs.site);
    comm->concurrent[1] = call_key(now->call, now->site);
}

static bool is_in_use(const struct collective_site *site) {
    return site->key && (uint32_t)recorder.shm->comms[site->comm % COMM_LIMIT].id == site->comm_id;
}

// Without room the call goes uncounted, which the reader sees from the communicator's total.
void collective_site_search(const struct operation *now) {
    enum { PROBES = 8 };
    uint64_t key = call_key(now->call, now->site), id = recorder.shm->comms[now->comm].id;
    struct collective_site *unused = NULL;
    for (uint32_t probe = 0; probe < PROBES; probe++) {
        struct collective_site *site =
            &recorder.shm->collective_sites[collective_site_home(key, id) ^ probe];
        if (site->key == key && site->comm_id == (uint32_t)id) {
            site->count++;
            return;
        }
        if (!unused && !is_in_use(site))
            unused = site;
    }
    if (unused)
        *unused = (struct collective_site){key, now->number, 1, (uint32_t)id, now->comm};
}
