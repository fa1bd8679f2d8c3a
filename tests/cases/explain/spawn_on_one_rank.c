// Only rank 0 starts the workers, but it passes the world, over which spawning is collective.
// trigger: request
// suspects: 0 | 0-5
// says: MPI_Comm_spawn
// never: not in MPI
#include <mpi.h>
#include <stdio.h>

__attribute__((noinline)) MPI_Comm start_workers(char *program) {
    MPI_Comm workers;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "map_by", "node:oversubscribe");
    puts("ready");
    fflush(stdout);
    MPI_Comm_spawn(program, MPI_ARGV_NULL, 1, info, 0, MPI_COMM_WORLD, &workers,
                   MPI_ERRCODES_IGNORE); // at: 0
    return workers;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL && rank == 0)
        start_workers(argv[0]); // at: 0
    MPI_Finalize();             // at: 1-5
    return 0;
}
