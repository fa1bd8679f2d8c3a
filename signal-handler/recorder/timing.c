#include "signal-handler/recorder/timing.h"

#include "common/clock.h"
#include "common/hash_index.h"
#include "common/memory.h"

static struct call_total *find_total(uint64_t key) {
    enum { PROBES = 32 };
    for (uint64_t at = hash_mix(0, key), i = 0; i < PROBES; i++) {
        struct call_total *total = &recorder.shm->timing.totals[(at + i) % TOTAL_LIMIT];
        uint64_t found = atomic_load_explicit(&total->key, memory_order_relaxed);
        if (found == key ||
            (!found && (atomic_compare_exchange_strong(&total->key, &found, key) || found == key)))
            return total;
    }
    return NULL;
}

static void add_to(_Atomic uint64_t *sum, uint64_t amount) {
    if (recorder.threaded)
        atomic_fetch_add_explicit(sum, amount, memory_order_relaxed);
    else
        atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                              memory_order_relaxed);
}

// No rank leaves these before all have entered.
static bool synchronises(enum mpi_call call) {
    return call == CALL_Barrier || call == CALL_Allreduce || call == CALL_Allgather ||
           call == CALL_Allgatherv || call == CALL_Alltoall || call == CALL_Alltoallv ||
           call == CALL_Alltoallw || call == CALL_Reduce_scatter ||
           call == CALL_Reduce_scatter_block || call == CALL_Win_fence;
}

static bool is_chosen(const struct instance *instance, uint32_t rarity) {
    return (hash_mix(hash_mix(0, instance->comm), instance->number) & ((1ULL << rarity) - 1)) == 0;
}

// Every member picks by the same rule, so all keep the same ones. A full table is halved.
static void keep_instance(struct timing *timing, struct instance instance) {
    while (is_chosen(&instance, timing->rarity) && timing->instance_count >= INSTANCE_LIMIT &&
           timing->rarity < 63) {
        uint32_t kept = 0;
        timing->rarity++;
        for (uint32_t i = 0; i < INSTANCE_LIMIT; i++)
            if (is_chosen(&timing->instances[i], timing->rarity))
                timing->instances[kept++] = timing->instances[i];
        timing->instance_count = kept;
    }
    if (is_chosen(&instance, timing->rarity) && timing->instance_count < INSTANCE_LIMIT)
        timing->instances[timing->instance_count++] = instance;
}

void timing_add(struct thread_record *thread, const struct operation *operation) {
    struct timing *timing = &recorder.shm->timing;
    uint64_t time = clock_now() - thread->entered, key = call_key(operation->call, operation->site);
    thread->entered = 0;
    struct call_total *total = find_total(key);
    total = total ? total : &timing->siteless[operation->call];
    unsigned bits =
        operation->bytes > 1 ? 64 - __builtin_clzll(operation->bytes - 1) : (int)operation->bytes;
    add_to(&total->time, time);
    add_to(&total->bytes, operation->bytes);
    add_to(&total->sizes[MIN((bits + 3) / 4, TOTAL_CLASSES - 1)], 1);
    if (operation->comm >= COMM_LIMIT || thread != recorder.shm->threads ||
        !synchronises(operation->call))
        return;
    const struct comm_info *comm = &recorder.shm->comms[operation->comm];
    if (comm->size > 1)
        keep_instance(timing,
                      (struct instance){key, comm->id, operation->number, time, comm->size});
}
