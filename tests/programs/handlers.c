// Rank 1 faults under a handler of the application's.
//   handlers before|after HANDLER     installed before or after MPI_Init
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;
static const char *way;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void handle(int number) {
    if (write(STDERR_FILENO, "handled\n", 8) < 0 || strcmp(way, "exits") == 0)
        _exit(7);
    if (strcmp(way, "aborts") == 0)
        MPI_Abort(MPI_COMM_WORLD, 9);
    if (strcmp(way, "deadlocks") == 0)
        pthread_mutex_lock(&lock);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (strcmp(way, "raises") == 0)
        raise(number);
}

static void install(void) {
    struct sigaction set = {.sa_handler = handle, .sa_flags = SA_RESTART}, read_back;
    sigaction(SIGSEGV, &set, NULL);
    sigaction(SIGSEGV, NULL, &read_back);
    if (read_back.sa_handler != handle || read_back.sa_flags & (SA_SIGINFO | SA_ONSTACK))
        exit(99);
}

int main(int argc, char **argv) {
    int rank;
    way = argv[2];
    if (strcmp(argv[1], "before") == 0)
        install();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "after") == 0)
        install();
    pthread_mutex_lock(&lock);
    if (rank == 1)
        *nowhere = 1; // fault
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
