#include "signal-handler/recorder/mpi/windows.h"

static bool claim(struct window_lock *lock, uint64_t key) {
    if (lock->key)
        return false;
    if (recorder.threaded)
        return __sync_bool_compare_and_swap(&lock->key, 0, key);
    lock->key = key;
    return true;
}

void window_lock_add(const struct operation *now, bool exclusive) {
    struct recorder_shm *shm = recorder.shm;
    for (uint32_t i = 0; now->comm != NO_COMM && i < WINDOW_LOCK_LIMIT; i++) {
        struct window_lock *lock = &shm->window_locks[i];
        if (!claim(lock, call_key(now->call, now->site)))
            continue;
        lock->target = now->peer;
        lock->comm = now->comm;
        lock->exclusive = exclusive;
        return;
    }
}

void window_lock_remove(const struct operation *now) {
    for (uint32_t i = 0; now->comm != NO_COMM && i < WINDOW_LOCK_LIMIT; i++) {
        struct window_lock *lock = &recorder.shm->window_locks[i];
        if (lock->key && lock->comm == now->comm && lock->target == now->peer) {
            lock->comm = NO_COMM;
            atomic_thread_fence(memory_order_release);
            lock->key = 0;
            return;
        }
    }
}

void window_note_null_buffer(struct operation *now, uint64_t datatype) {
    for (size_t i = 0; now->bytes && now->peer != NO_RANK && i < PREDEFINED_COUNT; i++)
        if (recorder.shm->predefined[i] == datatype)
            now->state = OPERATION_NULL_BUFFER;
}
