// Jobs of 6 ranks for --hang-timeout=auto, in the way that the first argument names.
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int rank;
static volatile sig_atomic_t is_woken;

static void wake(int signal) {
    is_woken = 1;
}

static void receive_from(int peer) {
    int word;
    MPI_Recv(&word, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void say_ready(void) {
    printf("rank %d pid %d ready\n", rank, getpid());
    fflush(stdout);
}

// Rank 4 computes and rank 5 sleeps. The deadlock that follows comes without any MPI call's end.
static void late(void) {
    say_ready();
    while (rank >= 4 && !is_woken)
        if (rank == 5)
            pause();
    receive_from(rank == 4 ? 0 : 4);
}

// The last host's ranks wait for each other while the others go on.
static void partial(void) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank >= 4, 0, &half);
    say_ready();
    if (rank >= 4)
        receive_from(rank ^ 1);
    while (!is_woken) {
        MPI_Barrier(half);
        usleep(50000);
    }
}

// No rank that is part of the deadlock is in MPI.
static void locks(void) {
    int files[] = {open("a", O_RDWR | O_CREAT, 0600), open("b", O_RDWR | O_CREAT, 0600)};
    if (rank < 2)
        flock(files[rank], LOCK_EX);
    MPI_Barrier(MPI_COMM_WORLD);
    say_ready();
    if (rank < 2)
        flock(files[rank ^ 1], LOCK_EX);
    pause();
}

int main(int argc, char **argv) {
    signal(SIGUSR1, wake);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (strcmp(argv[1], "late") == 0 ? late : strcmp(argv[1], "partial") == 0 ? partial : locks)();
    return MPI_Finalize();
}
