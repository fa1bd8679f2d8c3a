// Hangs: rank 0 sleeps, and the others spin in a barrier. With -DLARGE they get there through one
// of four copies of large_unit.cpp.
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

static int rank;

__attribute__((always_inline)) static inline void await_others(void) {
    if (rank == 0) {
        sleep(1); // by then the others have left the first barrier
        puts("hung");
        fflush(stdout);
        pause();
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((noinline)) static void step(void) {
    await_others();
    puts("released");
}

#ifdef LARGE
typedef void unit(void (*)(void));
unit enter_unit0, enter_unit1, enter_unit2, enter_unit3;
#endif

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    // Real ranks have cores of their own. These must not starve the tool that is being timed.
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
#ifdef LARGE
    unit *const units[] = {enter_unit0, enter_unit1, enter_unit2, enter_unit3};
    units[rank % 4](step);
#else
    step();
#endif
    MPI_Finalize();
    return 0;
}
