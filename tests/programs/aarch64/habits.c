// A program without MPI that does what its argument names, in a way that only aarch64 has.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static int *volatile nowhere;
static volatile long sink;
static char *volatile page;

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

APART static void store(void) {
    *nowhere = 1; // store
}

// Takes d8 for itself, so that it has to save its caller's.
APART static double inner(double given) {
    double tripled = 3 * given;
    store(); // inner
    return tripled + (double)sink;
}

APART static double outer(double step) {
    double kept = step + 0.25, other = step + 0.5;
    return inner(step) * kept + other; // outer
}

static void crashes(void) {
    sink = (long)outer(2 + (double)sink);
}

static void wait_for_ever(int signal) {
    say_ready();
    while (!sink)
        pause(); // handler
}

static void waits_in_handler(void) {
    signal(SIGSEGV, wait_for_ever);
    crashes();
}

// The kernel's code for the clock has no unwind tables.
APART static void read_clock(void) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while (now.tv_sec < start.tv_sec + 5);
}

static void reads_clock(void) {
    read_clock();
    sink++;
}

// syscall() keeps its return address in the link register, and a stop would end this call.
#define SLEEP_IN_LEAF(poller) \
    syscall(SYS_epoll_pwait, poller, &(struct epoll_event){0}, 1, -1, NULL, 0)

APART static void one_call(int poller) {
    sink = SLEEP_IN_LEAF(poller); // one call
}

APART static void two_calls(int poller) {
    sink = SLEEP_IN_LEAF(poller);
    sink = SLEEP_IN_LEAF(poller);
}

static void sleeps_in_leaf(void) {
    say_ready();
    one_call(epoll_create1(0)); // to one call
    puts("woken");
}

static void sleeps_in_either_leaf(void) {
    say_ready();
    two_calls(epoll_create1(0)); // to two calls
    puts("woken");
}

static void repair(int signal) {
    mprotect(page, 1, PROT_WRITE);
}

// Returns the last word of a vector that has counted up from 7 before the fault.
__attribute__((noipa, target("+sve"))) static long fault_with_vector(char *address) {
    long last;
    __asm__ volatile("ptrue p1.d\nindex z5.d, 7, 1\nstrb wzr, [%1]\nlastb %0, p1, z5.d"
                     : "=r"(last)
                     : "r"(address)
                     : "z5", "p1", "memory");
    return last;
}

// Vectors of 256 bytes do not fit into a ucontext_t.
static void recovers_with_vector(void) {
    printf("%d ", prctl(PR_SVE_SET_VL, atoi(getenv("VECTOR_BYTES"))));
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    signal(SIGSEGV, repair);
    printf("%ld\n", fault_with_vector(page));
}

static void crashes_with_vector(void) {
    prctl(PR_SVE_SET_VL, atoi(getenv("VECTOR_BYTES")));
    sink = fault_with_vector(NULL);
}

// The size of its frame is a multiple of the vectors' length.
__attribute__((noipa, target("+sve"))) static void spin_with_spill(void) {
    volatile __SVInt64_t spilled;
    __asm__ volatile("" : "=m"(spilled));
    while (!sink)
        continue;
}

static void spins_with_spill(void) {
    say_ready();
    spin_with_spill(); // spill
    sink++;
}

int main(int argc, char **argv) {
#define WAY(name) \
    { #name, name }
    static const struct {
        const char *name;
        void (*function)(void);
    } ways[] = {WAY(crashes),
                WAY(waits_in_handler),
                WAY(reads_clock),
                WAY(sleeps_in_leaf),
                WAY(sleeps_in_either_leaf),
                WAY(recovers_with_vector),
                WAY(crashes_with_vector),
                WAY(spins_with_spill)};
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].function(); // dispatch
    return 0;
}
