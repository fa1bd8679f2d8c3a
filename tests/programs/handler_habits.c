// What a signal handler may do and see, without MPI. Each way prints what it finds, so that runs
// with and without ATP can be compared.
//   handler_habits WAY
#include <assert.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __aarch64__
#define PC_IN(context) (context).pc
#define FLOAT_CONTROL_IN(context) ((struct fpsimd_context *)(context).__reserved)->fpcr
#define FLOAT_CONTROL __builtin_aarch64_get_fpcr()
enum { FLUSH_TO_ZERO = 1 << 24, SMALL_STACK = 128 << 10 };
#else
#define PC_IN(context) (context).gregs[REG_RIP]
#define FLOAT_CONTROL_IN(context) (context).fpregs->mxcsr
#define FLOAT_CONTROL __builtin_ia32_stmxcsr()
enum { FLUSH_TO_ZERO = 1 << 15, SMALL_STACK = 64 << 10 };
#endif

static char *volatile page, *volatile nowhere;
static char own_stack[4 << 20];
static sigjmp_buf recovery;
static ucontext_t in_handler, coroutine;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags},
              NULL);
}

static void show(const char *where) {
    sigset_t mask = {0};
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaltstack(NULL, &stack);
    printf("%s: mask %lx, alternate stack %zu, flags %d\n", where, mask.__val[0], stack.ss_size,
           stack.ss_flags);
}

static void repair(void) {
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

__attribute__((noinline)) static void touch_page(void) {
    mprotect(page, 1, PROT_NONE);
    *page = 1; // touch
}

static void use_a_megabyte(int number, siginfo_t *info, void *context) {
    volatile char locals[1 << 20];
    for (int i = sizeof locals - 1; i >= 0; i--)
        locals[i] = 1;
    void *frames[64];
    int depth = backtrace(frames, 64), found = 0;
    const ucontext_t *interrupted = context;
    while (depth--)
        found |= frames[depth] == (void *)PC_IN(interrupted->uc_mcontext);
    printf("signal %d, backtrace %d, uc_stack %zu\n", info->si_signo, found,
           interrupted->uc_stack.ss_size);
    show("handler");
    if (number == SIGSEGV)
        raise(SIGUSR1);
    repair();
}

static void *large(void *unused) {
    struct sigaction old;
    install(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    for (int flags = 0; flags <= SA_ONSTACK; flags += SA_ONSTACK) {
        install(SIGSEGV, use_a_megabyte, flags);
        touch_page();
        raise(SIGUSR1);
        show("after");
    }
    sigaction(SIGUSR1, NULL, &old);
    printf("%d %d\n", old.sa_sigaction == use_a_megabyte,
           (void *)signal(SIGUSR1, SIG_DFL) == use_a_megabyte);
    return unused;
}

static void *in_thread(void *unused) {
    pthread_t thread;
    pthread_create(&thread, NULL, large, NULL);
    pthread_join(thread, NULL);
    return unused;
}

static void *with_own_stack(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
    large(NULL);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return large(NULL);
}

static void visit(void) {
    install(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    raise(SIGUSR1);
}

static void switch_and_edit(int number, siginfo_t *info, void *context) {
    ucontext_t *interrupted = context;
    swapcontext(&in_handler, &coroutine);
    sigaddset(&interrupted->uc_sigmask, SIGUSR2);
    FLOAT_CONTROL_IN(interrupted->uc_mcontext) |= FLUSH_TO_ZERO;
}

static void *contexts(void *unused) {
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack};
    coroutine.uc_link = &in_handler;
    makecontext(&coroutine, visit, 0);
    install(SIGSEGV, switch_and_edit, 0);
    touch_page();
    show("after");
    printf("floating-point control %x\n", FLOAT_CONTROL);
    return unused;
}

static void jump(int number, siginfo_t *info, void *context) {
    siglongjmp(recovery, 1);
}

// The handler's old frames lie untouched inside `hole`.
static void *exits_after_jump(void *unused) {
    install(SIGSEGV, jump, 0);
    for (volatile int i = 0; i < 3; i++)
        if (!sigsetjmp(recovery, 1))
            touch_page();
    char *volatile hole = alloca(32 << 10);
    show("after");
    exit(hole ? 3 : 4);
}

// The signal stays blocked, so the third fault kills.
static void *jumps_without_mask(void *unused) {
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    install(SIGSEGV, jump, 0);
    for (volatile int i = 0; i < 3; i++) {
        if (i == 1)
            sigprocmask(SIG_UNBLOCK, &faults, NULL);
        if (!sigsetjmp(recovery, 0))
            touch_page();
        show("after");
    }
    return unused;
}

static void fault_again(int number, siginfo_t *info, void *context) {
    show("handler");
    *nowhere = 1;
}

static void *handler_faults(void *unused) {
    install(SIGSEGV, fault_again, 0);
    touch_page();
    return unused;
}

static void raise_for_next(int number, siginfo_t *info, void *context) {
    static int calls;
    if (++calls == 2)
        signal(number, SIG_DFL);
    raise(number);
    show("raised");
}

static void *raises_twice(void *unused) {
    install(SIGSEGV, raise_for_next, 0);
    touch_page();
    return unused;
}

__attribute__((noinline)) static int recurse(int depth) {
    volatile int local = depth;
    return depth < 0 ? 0 : recurse(depth + 1) + local;
}

static void *overflows(void *unused) {
    install(SIGSEGV, fault_again, SA_ONSTACK);
    recurse(0);
    return unused;
}

static void give_up(int number, siginfo_t *info, void *context) {
    abort();
}

// As Rust does, with room for one signal and a guard page below.
static void *aborts_on_small_stack(void *unused) {
    size_t guard = getpagesize(), size = sysconf(_SC_MINSIGSTKSZ) + 2048;
    char *stack = mmap(NULL, guard + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + guard, size, PROT_READ | PROT_WRITE);
    sigaltstack(&(stack_t){.ss_sp = stack + guard, .ss_size = size}, NULL);
    install(SIGSEGV, give_up, SA_ONSTACK);
    touch_page();
    return unused;
}

static void take_note(int number, siginfo_t *info, void *context) {
    puts("noted");
}

// Only abort() makes the signal fatal, and assert() calls it from within glibc.
static void *returns_into_abort(void *unused) {
    install(SIGABRT, take_note, 0);
    raise(SIGABRT);
    assert(unused); // assertion
    return unused;
}

static void *hold_lock_until_go(void *barrier) {
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(barrier);
    while (access("go", F_OK) != 0)
        usleep(10000);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void take_lock(int number, siginfo_t *info, void *context) {
    puts("ready");
    pthread_mutex_lock(&lock);
    signal(number, SIG_DFL);
    repair();
}

static void *waits_then_crashes(void *unused) {
    pthread_t holder;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&holder, NULL, hold_lock_until_go, &barrier);
    pthread_barrier_wait(&barrier);
    install(SIGSEGV, take_lock, 0);
    touch_page();
    *nowhere = 1; // real crash
    return unused;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static void allocate(int number, siginfo_t *info, void *context) {
    page = malloc(1 << 16);
}

// free() aborts with the allocator's lock held, which it takes only if there are other threads.
static void *reenters_malloc(void *unused) {
    enum { SIZE = 1 << 16 };
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    install(SIGABRT, allocate, 0);
    char *volatile block = malloc(SIZE);
    for (volatile char *byte = block; byte < block + SIZE + 32; byte++)
        *byte = 1;
    free(block); // free
    return unused;
}

static void *many_threads(void *unused) {
    enum { THREADS = 500 };
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    long pages[2];
    for (int round = 0; round < 2; round++) {
        FILE *statm = fopen("/proc/self/statm", "r");
        if (fscanf(statm, "%ld", &pages[round]) != 1)
            exit(1);
        for (int i = 0; round == 0 && i < THREADS; i++)
            if (pthread_create(&thread, &small, idle, NULL) != 0)
                exit(1);
    }
    printf("%ld\n", (pages[1] - pages[0]) * getpagesize() / THREADS);
    return unused;
}

int main(int argc, char **argv) {
#define WAY(name) \
    { #name, name }
    static const struct {
        const char *name;
        void *(*run)(void *);
    } ways[] = {WAY(large),
                WAY(in_thread),
                WAY(with_own_stack),
                WAY(contexts),
                WAY(exits_after_jump),
                WAY(jumps_without_mask),
                WAY(handler_faults),
                WAY(raises_twice),
                WAY(overflows),
                WAY(waits_then_crashes),
                WAY(reenters_malloc),
                WAY(aborts_on_small_stack),
                WAY(returns_into_abort),
                WAY(many_threads)};
    setvbuf(stdout, NULL, _IOLBF, 0);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            return ways[i].run(NULL) != NULL;
    return 2;
}
