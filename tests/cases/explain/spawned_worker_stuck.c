// A spawned worker never gets through its start-up, so all its parents wait in MPI_Comm_spawn.
// trigger: request
// suspects: | 0-5
// says: wait_for_licence|spawned
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) void wait_for_licence(void) {
    puts("ready");
    fflush(stdout);
    for (;;)
        sleep(1000);
}

int main(int argc, char **argv) {
    MPI_Comm workers;
    MPI_Info info;
    char *arguments[] = {"worker", NULL};
    if (argc > 1)
        wait_for_licence();
    MPI_Init(&argc, &argv);
    MPI_Info_create(&info);
    MPI_Info_set(info, "map_by", "node:oversubscribe");
    MPI_Comm_spawn(argv[0], arguments, 1, info, 0, MPI_COMM_WORLD, &workers,
                   MPI_ERRCODES_IGNORE); // at: 0-5
    MPI_Finalize();
    return 0;
}
