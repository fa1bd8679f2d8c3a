#include "gather/inspect/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "common/memory.h"

enum { THREAD_LIMIT = 16, ITEMS_PER_THREAD = 4, STACK_SIZE = 256 << 10 };

struct share {
    char *items;
    size_t count, size;
    void (*work)(void *item);
    atomic_size_t next;
};

static void *work_on(void *argument) {
    struct share *share = argument;
    for (size_t i; (i = share->next++) < share->count;)
        share->work(share->items + i * share->size);
    return NULL;
}

static size_t threads_for(size_t count) {
    cpu_set_t cpus;
    size_t wanted = MIN(count / ITEMS_PER_THREAD, THREAD_LIMIT);
    return wanted > 1 && sched_getaffinity(0, sizeof cpus, &cpus) == 0
               ? MIN(wanted, (size_t)CPU_COUNT(&cpus))
               : wanted;
}

// The caller works too, so a thread that cannot be started is not missed.
void parallel_each(void *items, size_t count, size_t size, void (*work)(void *item)) {
    struct share share = {items, count, size, work, 0};
    pthread_t others[THREAD_LIMIT];
    size_t started = 0, wanted = threads_for(count);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    while (started + 1 < wanted &&
           pthread_create(&others[started], &attributes, work_on, &share) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work_on(&share);
    while (started)
        pthread_join(others[--started], NULL);
}
