#include "signal-handler/libatp/altstack.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "signal-handler/libatp/state.h"
#include "signal-handler/shm/frame_names.h"

// The application's handlers run here too. Only pages that are touched cost memory.
enum { GUARD = 4096, STACK = 512 << 10 };

static pthread_key_t stack_key;
static bool prepared;

static void remove_stack(void *mapping) {
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + GUARD &&
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; // the thread is leaving from inside a handler
    munmap(mapping, GUARD + STACK);
}

static void add_stack(void) {
    int saved = errno;
    stack_t current;
    char *mapping = MAP_FAILED;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        mapping = mmap(NULL, GUARD + STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping != MAP_FAILED) {
        mprotect(mapping, GUARD, PROT_NONE);
        sigaltstack(&(stack_t){.ss_sp = mapping + GUARD, .ss_size = STACK}, NULL);
        pthread_setspecific(stack_key, mapping);
    }
    errno = saved;
}

void altstack_prepare(void) {
    prepared = pthread_key_create(&stack_key, remove_stack) == 0;
    if (prepared)
        add_stack();
}

// Handed over without malloc: a first call to free would give the new thread a 64 MiB arena.
struct start {
    _Atomic bool taken;
    void *(*function)(void *);
    void *argument;
};
static struct start starts[256];

static struct start *take_start(void) {
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!atomic_exchange(&starts[i].taken, true))
            return &starts[i];
    return NULL;
}

static void *THREAD_TRAMPOLINE(void *argument) {
    struct start *start = argument;
    void *(*function)(void *) = start->function;
    argument = start->argument;
    start->taken = false;
    add_stack();
    return function(argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument) {
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = rank_next_symbol("pthread_create");
    struct start *start = prepared ? take_start() : NULL;
    if (!start)
        return next(thread, attributes, function, argument);
    start->function = function;
    start->argument = argument;
    int result = next(thread, attributes, THREAD_TRAMPOLINE, start);
    if (result != 0)
        start->taken = false;
    return result;
}
