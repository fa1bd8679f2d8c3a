// An MPI job of six ranks to debug. Each rank prints its pid and then takes turns, with a side
// thread asleep, until the file that the first argument names appears. If that says "crash", rank 4
// then fails while the others wait for it. Otherwise all finish.
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static int *volatile nowhere;
static sem_t side_ready;
static volatile int rank, turns;
const char *volatile greeting = "\033[31mred\n";

APART static int descend(int depth) {
    volatile int level = depth;
    if (depth < 3)
        return descend(depth + 1) + level; // descend
    sem_post(&side_ready);
    while (level)
        pause(); // bottom
    return 0;
}

static void *side_thread(void *unused) {
    volatile int secret = 700 + rank;
    secret += descend(0); // side
    return unused;
}

APART static void only_rank_one(void) {
    turns++;
}

APART static void take_turn(void) {
    if (rank == 1)
        only_rank_one();
    usleep(10000); // nap
    turns++;
}

static inline __attribute__((always_inline)) void store(int *cell, double weight) {
    *cell = (int)weight; // crash
    turns += (int)(weight * turns);
}

APART static void update(double scale) {
    volatile int cells = 64;
    store(nowhere, scale); // inlined call
    turns += cells;
}

static int is_told_to_crash(const char *path) {
    char order[16] = "";
    FILE *file = fopen(path, "r");
    int crash = file && fgets(order, sizeof order, file) && strncmp(order, "crash", 5) == 0;
    if (file)
        fclose(file);
    return crash;
}

int main(int argc, char **argv) {
    pthread_t thread;
    MPI_Init(&argc, &argv); // init
    MPI_Comm_rank(MPI_COMM_WORLD, (int *)&rank);
    volatile int step = rank == 4 ? 11 : 12;
    sem_init(&side_ready, 0, 0);
    pthread_create(&thread, NULL, side_thread, NULL);
    sem_wait(&side_ready);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d pid %d\n", rank, getpid());
    fflush(stdout);
    while (access(argv[1], F_OK) != 0)
        take_turn(); // turns
    int crash = is_told_to_crash(argv[1]);
    if (crash && rank != 4)
        MPI_Ssend(NULL, 0, MPI_INT, 4, 0, MPI_COMM_WORLD); // send
    for (int other = 0; crash && other < 6; other++)
        if (other != 4)
            MPI_Probe(other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (crash)
        update(step / 4.0); // update
    MPI_Finalize();
    return 0;
}
