// An OpenMP worker logs from inside the critical section that logging takes, so its team never
// joins.
// trigger: request
// suspects: 1
// says: log_message
// says: critical section|omp critical|\block\b
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

static volatile int tables_read;

__attribute__((noinline)) void log_message(const char *text) {
#pragma omp critical(io) // at: 1
    puts(text);
}

__attribute__((noinline)) void read_table(int is_missing) {
#pragma omp critical(io)
    {
        if (is_missing)
            log_message("using the default table"); // at: 1
        tables_read++;
    }
}

int main(int argc, char **argv) {
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
#pragma omp parallel num_threads(3)
    {
        read_table(0);
#pragma omp barrier
        if (omp_get_thread_num() == 2)
            read_table(rank == 1);
    }
    MPI_Barrier(MPI_COMM_WORLD); // at: 0,2-5
    MPI_Finalize();
    return 0;
}
