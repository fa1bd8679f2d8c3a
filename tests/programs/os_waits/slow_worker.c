// Spawns one worker that starts, and then one that never reaches MPI_Init.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static void await_licence(void) {
    puts("ready");
    fflush(stdout);
    for (;;)
        pause(); // awaits a licence
}

static void spawn(char *program, char *role) {
    MPI_Comm worker;
    MPI_Comm_spawn(program, (char *[]){role, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &worker,
                   MPI_ERRCODES_IGNORE);
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "late") == 0)
        await_licence();
    MPI_Init(&argc, &argv);
    if (argc > 1)
        pause();
    spawn(argv[0], "early");
    spawn(argv[0], "late");
    MPI_Finalize();
    return 0;
}
