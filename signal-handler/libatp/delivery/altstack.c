#include "signal-handler/libatp/delivery/altstack.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/memory.h"
#include "signal-handler/arch/call_on_stack.h"
#include "signal-handler/libatp/next_function.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/shm/frame_names.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

// A stack holds ATP's crash path or Go's handler, and the frames of two signals. With its guard
// page that is 44 KiB on a processor with AVX-512, and 60 KiB on one with AMX.
enum { WORKING_SPACE = 32 << 10, NESTED_SIGNALS = 2, USUAL_SIGNAL_FRAME = 4 << 10 };

static size_t guard_size, stack_size; // 0 if threads get no stack
static pthread_key_t stack_key;
static PER_THREAD char *own_stack;

// Lies on the new thread's alternate stack until the thread runs. With malloc, its first call to
// free would give it a 64 MiB arena.
struct thread_start {
    void *(*function)(void *);
    void *argument;
};

bool altstack_is_ours(const stack_t *stack) {
    return own_stack && stack->ss_sp == own_stack;
}

void altstack_hide(stack_t *stack) {
    if (altstack_is_ours(stack))
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

void altstack_unhide(stack_t *stack) {
    if (own_stack && stack->ss_flags & SS_DISABLE)
        *stack = (stack_t){.ss_sp = own_stack, .ss_size = stack_size};
}

static void use_own_stack_unless_set(void) {
    stack_t current;
    if (!own_stack || signals_swap_stack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return;
    altstack_unhide(&current);
    signals_swap_stack(&current, NULL);
}

bool altstack_is_foreign(void) {
    stack_t current;
    return signals_swap_stack(NULL, &current) == 0 && current.ss_flags & SS_ONSTACK &&
           !altstack_is_ours(&current);
}

static PER_THREAD struct {
    void (*function)(void *);
    void *argument;
} moved_call;

static void make_moved_call(void) {
    moved_call.function(moved_call.argument);
}

void altstack_call_with_room(void (*function)(void *), void *argument) {
    if (!own_stack || !altstack_is_foreign()) {
        function(argument);
        return;
    }
    sigset_t previous = signals_block_all();
    moved_call.function = function;
    moved_call.argument = argument;
    call_on_stack(make_moved_call, own_stack + stack_size);
    signals_restore(&previous);
}

static void *map_stack(void) {
    int saved = errno;
    char *mapping = mmap(NULL, guard_size + stack_size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping != MAP_FAILED)
        mprotect(mapping, guard_size, PROT_NONE);
    errno = saved;
    return mapping == MAP_FAILED ? NULL : mapping + guard_size;
}

static void unmap_stack(void *stack) {
    munmap((char *)stack - guard_size, guard_size + stack_size);
}

static void remove_stack(void *stack) {
    stack_t current;
    if (signals_swap_stack(NULL, &current) == 0 && altstack_is_ours(&current) &&
        signals_swap_stack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
        return; // the thread is leaving from inside a handler
    own_stack = NULL;
    unmap_stack(stack);
}

static void adopt_stack(void *stack) {
    own_stack = stack;
    pthread_setspecific(stack_key, stack);
    use_own_stack_unless_set();
}

// valgrind reports a stack overflow itself, and takes a frame that is moved for a stray write.
void altstack_prepare(void) {
    if (signals_are_emulated() || pthread_key_create(&stack_key, remove_stack) != 0)
        return;
    size_t page = getpagesize(), frame = MAX(getauxval(AT_MINSIGSTKSZ), USUAL_SIGNAL_FRAME);
    guard_size = page;
    stack_size = (WORKING_SPACE + NESTED_SIGNALS * frame + page - 1) / page * page;
    adopt_stack(map_stack());
}

static void *THREAD_TRAMPOLINE(void *stack) {
    struct thread_start start = *(struct thread_start *)stack;
    adopt_stack(stack);
    return start.function(start.argument);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*function)(void *), void *argument) {
    __typeof__(pthread_create) *next = NEXT_FUNCTION(pthread_create, "pthread_create");
    struct thread_start *start = stack_size ? map_stack() : NULL;
    if (start) {
        *start = (struct thread_start){function, argument};
        int result = next(thread, attributes, THREAD_TRAMPOLINE, start);
        if (result != 0)
            unmap_stack(start);
        if (result != EAGAIN) // else ATP's stack may have taken the last of the memory
            return result;
    }
    return next(thread, attributes, function, argument);
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old) {
    int result = NEXT_FUNCTION(sigaltstack, "sigaltstack")(stack, old);
    if (result == 0 && old)
        altstack_hide(old);
    if (result == 0 && stack)
        use_own_stack_unless_set();
    return result;
}
