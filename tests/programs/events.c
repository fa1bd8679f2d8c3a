// Causes known numbers of software events, in functions whose times are in other proportions. Rank
// R has (R + 1) * 20,000 page faults in touch_pages, 10,000 in a thread that starts late, and 2,000
// in threads too short to be sampled. With an argument it goes on for good.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static inline __attribute__((always_inline)) volatile char *fresh_pages(size_t pages) {
    size_t size = pages * getpagesize();
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

APART static void spin(double seconds) {
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

APART static void touch_pages(size_t pages, size_t page) {
    volatile char *memory = fresh_pages(pages);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    munmap((void *)memory, pages * page);
}

APART static void touch_in_thread(size_t pages, size_t page) {
    volatile char *memory = fresh_pages(pages);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 2;
    munmap((void *)memory, pages * page);
}

static void *late_thread(void *unused) {
    spin(0.25);
    touch_in_thread(10000, getpagesize());
    return NULL;
}

static void *short_thread(void *unused) {
    touch_in_thread(100, getpagesize());
    return NULL;
}

static void run_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    do {
        spin(0.25);
        touch_pages((size_t)(rank + 1) * 20000, getpagesize());
    } while (argc > 1);
    run_thread(late_thread);
    for (int i = 0; i < 20; i++)
        run_thread(short_thread);
    for (int i = 0; i < 300; i++)
        usleep(100);
    MPI_Finalize();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("rank %d faults %ld\n", rank, usage.ru_minflt + usage.ru_majflt);
    return 0;
}
