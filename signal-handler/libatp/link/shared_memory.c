#include "signal-handler/libatp/link/shared_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/log.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

#define UPDATE_RETRY_INTERVAL (MILLISECOND / 10)
// The thread that holds the lock may have been stopped by a debugger.
#define UPDATE_PATIENCE SECOND

static atomic_flag updating;

static bool map_private(struct rank_shm *shm) {
    if (mmap(shm, sizeof *shm, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        return false;
    shm->magic = shm->end_magic = RANK_SHM_MAGIC;
    return true;
}

// A write that runs off the end of a neighbouring array faults in a guard page, where it happens.
bool shared_memory_create(void) {
    size_t guard = getpagesize(), size = guard + sizeof *rank.shm + guard;
    char *reserved = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED)
        return false;
    if (!map_private((struct rank_shm *)(reserved + guard))) {
        munmap(reserved, size);
        return false;
    }
    rank.shm = (struct rank_shm *)(reserved + guard);
    return true;
}

void shared_memory_after_fork(void) {
    atomic_flag_clear(&updating);
    map_private(rank.shm);
}

void shared_memory_abandon(void) {
    sigset_t previous = signals_block_all();
    rank.shm->abandoned = FLAG_SET;
    map_private(rank.shm);
    signals_restore(&previous);
}

static bool move_into(int file) {
    // Pages that are not copied cost no memory.
    ssize_t used = rank.life.has_recorder ? sizeof *rank.shm : offsetof(struct rank_shm, recorder);
    return ftruncate(file, sizeof *rank.shm) == 0 && write(file, rank.shm, used) == used &&
           mmap(rank.shm, sizeof *rank.shm, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                0) != MAP_FAILED;
}

int shared_memory_export(void) {
    // Growing a memfd past `ulimit -f` would raise SIGXFSZ.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_max < sizeof *rank.shm) {
        errno = EFBIG;
        return -1;
    }
    bool too_low = limit.rlim_cur < sizeof *rank.shm;
    if (too_low)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int file = memfd_create("atp-rank-shm", MFD_CLOEXEC);
    if (file >= 0 && !move_into(file)) {
        close(file);
        file = -1;
    }
    if (too_low)
        setrlimit(RLIMIT_FSIZE, &limit);
    return file;
}

static void copy_state(struct rank_shm *shm) {
    shm->launch = rank.launch;
    shm->entry = rank.entry;
    shm->counted = rank.life.counted; // first, since the agent checks it against the phase
    shm->phase = rank.life.phase;
    shm->is_worker = rank.life.is_worker;
    shm->exited = rank.life.exited;
    shm->terminated_at = rank.life.terminated_at;
    if (!rank.life.held_at_start)
        shm->held_at_start = 0;
}

// The magic numbers come last, since the agent reads nothing while they are wrong.
static void repair(struct rank_shm *shm) {
    memset(shm, 0, sizeof *shm);
    shm->repaired = true;
    copy_state(shm);
    if (rank.life.has_recorder) // threads go on counting in the records that they have
        shm->recorder.threads_used = MPI_THREAD_LIMIT;
    atomic_thread_fence(memory_order_release);
    shm->magic = shm->end_magic = RANK_SHM_MAGIC;
    log_pieces("the program has overwritten the shared memory, which is now repaired", NULL);
}

void shared_memory_update(void) {
    if (!rank_is_active())
        return;
    sigset_t previous = signals_block_all();
    nanos deadline = clock_now() + UPDATE_PATIENCE;
    while (atomic_flag_test_and_set(&updating) && clock_now() < deadline)
        clock_pause(UPDATE_RETRY_INTERVAL);
    if (!rank_shm_is_intact(rank.shm))
        repair(rank.shm);
    copy_state(rank.shm);
    atomic_flag_clear(&updating);
    signals_restore(&previous);
}
