#include "signal-handler/libatp/altstack.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "signal-handler/libatp/state.h"
#include "signal-handler/shm/frame_names.h"

// The application's handlers run here too. Only pages that are touched cost memory.
enum { STACK_SIZE = 512 << 10 };

static size_t guard_size; // one page
static pthread_key_t stack_key;
static bool prepared;

static void remove_stack(void *mapping) {
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + guard_size &&
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; // the thread is leaving from inside a handler
    munmap(mapping, guard_size + STACK_SIZE);
}

static void add_stack(void) {
    int saved = errno;
    stack_t current;
    char *mapping = MAP_FAILED;
    if (sigaltstack(NULL, &current) == 0 && current.ss_flags & SS_DISABLE)
        mapping = mmap(NULL, guard_size + STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping != MAP_FAILED) {
        mprotect(mapping, guard_size, PROT_NONE);
        sigaltstack(&(stack_t){.ss_sp = mapping + guard_size, .ss_size = STACK_SIZE}, NULL);
        pthread_setspecific(stack_key, mapping);
    }
    errno = saved;
}

void altstack_prepare(void) {
    guard_size = getpagesize();
    prepared = pthread_key_create(&stack_key, remove_stack) == 0;
    if (prepared)
        add_stack();
}

// Handed over without malloc: a first call to free would give the new thread a 64 MiB arena.
struct thread_start {
    _Atomic bool taken;
    void *(*function)(void *);
    void *argument;
};
static struct thread_start starts[256];

static struct thread_start *take_thread_start(void) {
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!atomic_exchange(&starts[i].taken, true))
            return &starts[i];
    return NULL;
}

static void *THREAD_TRAMPOLINE(void *argument) {
    struct thread_start *start = argument;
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
    struct thread_start *start = prepared ? take_thread_start() : NULL;
    if (!start)
        return next(thread, attributes, function, argument);
    start->function = function;
    start->argument = argument;
    int result = next(thread, attributes, THREAD_TRAMPOLINE, start);
    if (result != 0)
        start->taken = false;
    return result;
}
