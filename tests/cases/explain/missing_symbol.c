// One rank calls a function that its library lacks, and the dynamic loader ends it in the middle of
// the run.
// trigger: exit
// suspects: 5
// status: 127
// flags: -Wl,--unresolved-symbols=ignore-all,-z,lazy,--export-dynamic-symbol=factorize_v2
// gone: yes
// says: factorize_v2|symbol lookup|dynamic (loader|linker)|status 127
// never: SIGKILL
#include <mpi.h>
#include <unistd.h>

void factorize_v2(void);

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 5) {
        usleep(300000);
        factorize_v2();
    }
    MPI_Barrier(MPI_COMM_WORLD); // at: 0-4
    MPI_Finalize();
    return 0;
}
