// A job with a known split of time: 70, 20 and 10 parts in three functions. They go by the clock,
// so the split holds on a busy machine too.
//   workload STEPS [LATE_RANK [GROWING_RANK]]     the late rank has twice the work
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __aarch64__
#define READ_REGISTER(name) \
    ({ \
        unsigned long long value; \
        __asm__ volatile("mrs %0, " #name : "=r"(value)); \
        value; \
    })
#define TICKS READ_REGISTER(cntvct_el0)
#define MILLISECOND (READ_REGISTER(cntfrq_el0) / 1000)
#else
#include <x86intrin.h>
#define TICKS __rdtsc()
#define MILLISECOND 3000000
#endif

static unsigned long long part; // in ticks of the processor's clock, about 1 ms
static char *volatile hoard;

#define WORK(name, parts) \
    __attribute__((noinline)) static void name(void) { \
        for (unsigned long long end = TICKS + (parts)*part; TICKS < end;) \
            continue; \
    }
WORK(solve, 70)
WORK(assemble, 20)
WORK(check, 10)

int main(int argc, char **argv) {
    int rank, size;
    static double out[1000], in[1000];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    part = argc > 2 && rank == strtol(argv[2], NULL, 10) ? 2 * MILLISECOND : MILLISECOND;
    if (rank == 0)
        printf("ready\n");
    fflush(stdout);
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        solve();
        assemble();
        check();
        if (argc > 3 && rank == strtol(argv[3], NULL, 10))
            hoard = memset(malloc(2 << 20), 1, 2 << 20);
        MPI_Allreduce(out, in, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // reduce
        MPI_Request request;
        MPI_Isend(out, 1000, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD, &request); // send
        MPI_Recv(in, 1000, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
