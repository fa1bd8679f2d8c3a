// A job that uses next to no CPU, with or without -DWITH_MPI. Its ranks make progress until a file
// tells them otherwise: "hang", "finish", or "crash.N" for rank N.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

void atp_progress(void) __attribute__((weak));

static int *volatile nowhere;

static bool is_told(const char *file) {
    return access(file, F_OK) == 0;
}

static int start(void) {
#ifdef WITH_MPI
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
#else
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("SLURM_PROCID");
    return rank ? (int)strtol(rank, NULL, 10) : 0;
#endif
}

int main(void) {
    char crash[32];
    snprintf(crash, sizeof crash, "crash.%d", start());
    puts("ready");
    fflush(stdout);
    while (!is_told("finish")) {
        if (is_told(crash))
            *nowhere = 1; // crash
        if (atp_progress && !is_told("hang"))
            atp_progress();
        sleep(1); // dozes
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
