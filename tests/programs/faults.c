// A program without MPI that dies in the way that its argument names.
#include <assert.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int *volatile nowhere;
static volatile int zero, sink;

static inline void store(int *cell) {
    *cell = 1; // store
}

APART static void write_null(void) {
    store(nowhere); // inlined call
    sink++;
}

static void read_null(void) {
    sink = nowhere[4];
}

static void write_constant(void) {
    *(volatile char *)"constant" = 0;
}

static void wild_pointer(void) {
    nowhere = (int *)0xdeadbeefdeadbeef;
    sink = *nowhere;
}

static void divide(void) {
    sink = 7 / zero;
}

static void illegal(void) {
    __builtin_trap();
}

static void breakpoint(void) {
#ifdef __aarch64__
    __asm__ volatile("brk 0");
#else
    __asm__ volatile("int3");
#endif
    sink++;
}

static void bad_call(void) {
    sink = raise(SIGSYS);
}

static void failed_assert(void) {
    assert(zero > 0);
}

static void past_the_file(void) {
    volatile char *image = mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0);
    *image = 1;
}

static void cpu_limit(void) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){1, RLIM_INFINITY});
    for (;;)
        sink++;
}

static void file_limit(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, RLIM_INFINITY});
    sink = (int)pwrite(fileno(tmpfile()), "x", 1, 2 << 20);
}

APART static int odd(int depth);

APART static int even(int depth) {
    volatile char padding[64] = {0};
    return zero ? 0 : odd(depth + 1) + padding[0];
}

APART static int odd(int depth) {
    volatile char padding[64] = {0};
    return even(depth + 1) + padding[0];
}

APART static void overflow(void) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){4 << 20, 4 << 20});
    sink = even(0);
}

static void *overflow_here(void *unused) {
    sink = even(0);
    return unused;
}

static void thread_overflow(void) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 20);
    pthread_create(&thread, &small, overflow_here, NULL);
    pthread_join(thread, NULL);
}

static sem_t loader_locked;

static int keep_loader_locked(struct dl_phdr_info *info, size_t size, void *unused) {
    sem_post(&loader_locked);
    while (!zero)
        pause();
    return 0;
}

static void *lock_loader(void *unused) {
    dl_iterate_phdr(keep_loader_locked, NULL);
    return unused;
}

// An unwinder may need the lock that another thread holds for good.
static void loader_lock(void) {
    pthread_t thread;
    sem_init(&loader_locked, 0, 0);
    pthread_create(&thread, NULL, lock_loader, NULL);
    sem_wait(&loader_locked);
    write_null();
}

static void no_descriptors(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16});
    while (dup(0) >= 0)
        continue;
    write_null();
}

static void *crash_here(void *unused) {
    write_null();
    return unused;
}

// The main thread runs on, and would leave with status 0 while the other is being reported.
static void racing_exit(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, crash_here, NULL);
    for (char call[16] = ""; strtol(call, NULL, 10) != SYS_futex;) {
        FILE *tasks = popen("cat /proc/$PPID/task/*/syscall | tail -n 1", "r");
        if (!fgets(call, sizeof call, tasks))
            call[0] = '\0';
        pclose(tasks);
    }
    exit(0);
}

APART static void smash(void) {
    char *volatile frame = __builtin_frame_address(0);
    for (int i = 0; i < 512; i++)
        frame[i] = 'A';
    *nowhere = 1; // smashed
}

static void wait_to_be_killed(void) {
    printf("rank 0 pid %d\n", getpid());
    fflush(stdout);
    while (!zero)
        pause();
}

int main(int argc, char **argv) {
#define WAY(function) \
    { #function, function }
    static const struct {
        const char *name;
        void (*function)(void);
    } ways[] = {
        WAY(write_null),    WAY(read_null),       WAY(write_constant),   WAY(wild_pointer),
        WAY(divide),        WAY(illegal),         WAY(breakpoint),       WAY(bad_call),
        WAY(failed_assert), WAY(past_the_file),   WAY(cpu_limit),        WAY(file_limit),
        WAY(overflow),      WAY(thread_overflow), WAY(loader_lock),      WAY(no_descriptors),
        WAY(racing_exit),   WAY(smash),           WAY(wait_to_be_killed)};
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].function(); // dispatch
    return 0;
}
