// Jobs of 2 ranks that stand still until rank 0 gets SIGUSR1, and are not deadlocked.
#include <mpi.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int rank;
static sem_t woken;

static void wake(int signal) {
    sem_post(&woken);
}

static int meet(MPI_Comm comm, int key, void *value, void *context) {
    printf("rank %d pid %d ready\n", rank, getpid());
    fflush(stdout);
    while (rank == 0 && sem_wait(&woken) != 0)
        continue;
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    int key;
    sem_init(&woken, 0, 0);
    signal(SIGUSR1, wake);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, meet, &key, NULL);
    if (strcmp(argv[1], "in_finalize") == 0)
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    else
        meet(MPI_COMM_SELF, key, NULL, NULL);
    return MPI_Finalize();
}
