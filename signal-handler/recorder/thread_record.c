#include "signal-handler/recorder/thread_record.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "signal-handler/recorder/timing.h"

static pthread_key_t lane_key;
static __thread struct lane spare_lane;

// The thread may have been cancelled inside a call.
static void give_up_lane(void *lane) {
    atp_recorder_thread.lane = NULL;
    ((struct lane *)lane)->frame = 0;
    ((struct lane *)lane)->tid = 0;
}

bool calls_start(void) {
    return pthread_key_create(&lane_key, give_up_lane) == 0 && calls_take_lane();
}

struct lane *calls_take_lane(void) {
    struct records *records = abi.records;
    pid_t tid = (pid_t)syscall(SYS_gettid);
    for (uint32_t i = 0; i < LANE_LIMIT; i++) {
        if (!atomic_compare_exchange_strong(&records->lanes[i].tid, &(pid_t){0}, tid))
            continue;
        for (uint32_t used = records->lanes_used; used <= i;)
            if (atomic_compare_exchange_strong(&records->lanes_used, &used, i + 1))
                break;
        pthread_setspecific(lane_key, &records->lanes[i]);
        return atp_recorder_thread.lane = &records->lanes[i];
    }
    records->inexact = true; // its tallies go unread too
    spare_lane.needs_account = true;
    return atp_recorder_thread.lane = &spare_lane;
}

static bool may_poll(enum mpi_call call) {
    return call == CALL_Iprobe || call == CALL_Improbe || call == CALL_Win_test ||
           (call >= CALL_Wait && call <= CALL_Request_get_status);
}

// In case the old return address has survived, such calls still count as progress.
bool call_is_nested(const struct lane *lane, enum mpi_call call, uintptr_t frame) {
    if (frame >= lane->frame || ((const uintptr_t *)lane->frame)[1] != lane->return_address) {
        abi.records->inexact = true;
        return false;
    }
    if (!may_poll(call))
        abi.records->laneless++;
    return true;
}

void call_start_clock(struct lane *lane) {
    lane->needs_account = true;
    lane->entered = clock_now();
}

void call_account(struct lane *lane, const struct operation *now, bool failed) {
    bool is_spare = !atomic_load_explicit(&lane->tid, memory_order_relaxed);
    if (lane->entered)
        timing_add(lane, now);
    if (is_spare && !failed)
        abi.records->laneless++;
    lane->needs_account = is_spare;
}
