#include "gather/python/threads.h"

// Before 3.11 Python knows a thread by its pthread_t alone, and early releases of 3.11 keep the
// parent's id after a fork. The thread of a state may have ended.
static bool is_state_of(struct python_reader *reader, uint64_t state, pid_t tid) {
    const struct python_runtime *runtime = reader->runtime;
    if (runtime->roots.tid && python_read_int(reader, state + runtime->roots.tid) == tid)
        return true;
    uint64_t pthread = python_read_word(reader, state + runtime->roots.pthread);
    pid_t own;
    return python_try_read(reader, pthread + runtime->tid_in_pthread, &own, sizeof own) &&
           own == tid;
}

python_thread_list python_threads_find(struct python_reader *reader, pid_t tid) {
    enum { STATE_LIMIT = 1 << 14 }; // more means that a list has become a ring
    const struct python_roots *roots = &reader->runtime->roots;
    python_thread_list found = {0};
    size_t seen = 0;
    uint64_t interpreter =
        python_read_word(reader, reader->runtime->address + roots->first_interpreter);
    while (interpreter && python_expect(reader, seen++ < STATE_LIMIT)) {
        uint64_t state = python_read_word(reader, interpreter + roots->first_thread);
        for (; state && python_expect(reader, seen++ < STATE_LIMIT);
             state = python_read_word(reader, state + roots->next_thread))
            if (is_state_of(reader, state, tid))
                *ARRAY_ADD(found) = (struct python_thread){state, interpreter};
        interpreter = python_read_word(reader, interpreter + roots->next_interpreter);
    }
    return found;
}

struct python_thread python_thread_find(struct python_reader *reader, pid_t tid) {
    python_thread_list threads = python_threads_find(reader, tid);
    struct python_thread first = threads.count ? threads.items[0] : (struct python_thread){0};
    free(threads.items);
    return first;
}

struct python_gil python_gil_read(struct python_reader *reader, uint64_t interpreter) {
    const struct python_layout *layout = reader->layout;
    const struct python_runtime *runtime = reader->runtime;
    uint64_t gil = layout->gil_in_runtime
                       ? runtime->address + runtime->roots.gil
                       : python_read_word(reader, interpreter + runtime->roots.gil);
    bool is_locked = python_read_int(reader, gil + layout->gil.locked) == 1;
    uint64_t last_holder = python_read_word(reader, gil + layout->gil.holder);
    return (struct python_gil){gil, gil + layout->gil.size, is_locked ? last_holder : 0};
}

bool python_thread_is_collecting(struct python_reader *reader, pid_t tid) {
    const struct python_roots *roots = &reader->runtime->roots;
    python_reader_reset(reader);
    uint64_t interpreter = python_thread_find(reader, tid).interpreter;
    uint64_t owner = reader->layout->collector_in_runtime ? reader->runtime->address : interpreter;
    return interpreter &&
           python_read_int(reader, owner + roots->collector + roots->collecting) == 1;
}
