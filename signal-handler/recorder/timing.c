#include "signal-handler/recorder/timing.h"

#include "common/clock.h"
#include "common/hash_index.h"
#include "common/memory.h"
#include "signal-handler/recorder/call_clock.h"
#include "signal-handler/recorder/waiting.h"

// The first thread's time falls into stretches, which are in turn inside and outside a call.
// Reading its CPU time takes a system call, so that waits for the end of a long stretch.
#define LONG_STRETCH (MILLISECOND / 5)
#define LONGEST_UNREAD (10 * MILLISECOND)
// A loop that comes back to its poll within this time does nothing else.
#define SPIN_TIME (MILLISECOND / 1000)

static struct {
    nanos began, before;  // the start of this stretch, and the length of the one before
    nanos read_at, cpu;   // the last reading
    nanos inside;         // since then
    bool has_failed_poll; // as its last call
} stretch;

// Time off the CPU is taken to lie in the long stretch, or else evenly in the short ones.
static void end_stretch(nanos now, bool is_inside) {
    nanos length = stretch.before = now - stretch.began, span = now - stretch.read_at;
    stretch.began = now;
    if (length < LONG_STRETCH && span < LONGEST_UNREAD) {
        stretch.inside += is_inside ? length : 0;
        return;
    }
    nanos cpu = clock_read(CLOCK_THREAD_CPUTIME_ID), off = MAX(span - (cpu - stretch.cpu), 0);
    nanos in_last = MIN(off, length);
    double earlier = (double)(off - in_last) * (double)stretch.inside / (double)(span - length + 1);
    if (stretch.read_at)
        recorder.shm->timing.off_cpu += (is_inside ? in_last : 0) + (nanos)earlier;
    stretch.read_at = now;
    stretch.cpu = cpu;
    stretch.inside = 0;
}

void timing_enter(const struct thread_record *thread) {
    if (thread == recorder.shm->threads)
        end_stretch(thread->entered, false);
}

// A poll counts as waiting only in a loop that does nothing else.
static void add_waiting(const struct thread_record *thread, const struct operation *operation,
                        struct call_total *total, nanos time, bool failed) {
    bool is_first = thread == recorder.shm->threads;
    nanos gap = stretch.before;
    bool spins = is_first && failed && stretch.has_failed_poll && gap < SPIN_TIME;
    if (is_first) {
        end_stretch(thread->entered + time, true);
        stretch.has_failed_poll = failed;
        recorder.shm->timing.spun += spins ? gap : 0;
    }
    if (spins || !failed)
        waiting_add(thread, operation, total, spins ? time + gap : time, failed);
}

static struct call_total *find_total(uint64_t key) {
    enum { PROBES = 32 };
    for (uint64_t at = hash_mix(0, key), i = 0; i < PROBES; i++) {
        struct call_total *total = &recorder.shm->timing.totals[(at + i) % TOTAL_LIMIT];
        if (timing_claim(&total->key, key))
            return total;
    }
    return &recorder.shm->timing.siteless[key_call(key) % CALL_COUNT];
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

void timing_add(struct thread_record *thread, const struct operation *operation, bool failed) {
    uint64_t time = call_clock_now() - thread->entered,
             key = call_key(operation->call, operation->site);
    struct call_total *total = find_total(key);
    add_waiting(thread, operation, total, (nanos)time, failed);
    thread->entered = 0;
    unsigned bits =
        operation->bytes > 1 ? 64 - __builtin_clzll(operation->bytes - 1) : (int)operation->bytes;
    timing_add_to(&total->time, time);
    timing_add_to(&total->bytes, operation->bytes);
    timing_add_to(&total->sizes[MIN((bits + 3) / 4, TOTAL_CLASSES - 1)], 1);
    if (operation->comm >= COMM_LIMIT || thread != recorder.shm->threads ||
        !synchronises(operation->call))
        return;
    const struct comm_info *comm = &recorder.shm->comms[operation->comm];
    if (comm->size > 1)
        keep_instance(&recorder.shm->timing,
                      (struct instance){key, comm->id, operation->number, time, comm->size});
}
