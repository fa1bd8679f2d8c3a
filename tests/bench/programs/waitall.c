// Prints the nanoseconds of one MPI_Waitall whose requests are all done, by their number, in the
// best of many batches. The times include one reading of the clock.
#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 300, TURNS = 20, MOST = 1024 };

static double time_one(int count) {
    static MPI_Request requests[MOST];
    static int sent, received[MOST];
    for (int i = 0; i < count; i += 2) {
        MPI_Irecv(&received[i], 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[i]);
        MPI_Issend(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[i + 1]);
    }
    double start = MPI_Wtime();
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it takes the whole array for the list
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    return MPI_Wtime() - start;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int count = 2; count <= MOST; count *= 8) {
        double best = 1;
        for (int batch = 0; batch < BATCHES; batch++) {
            double time = 0;
            for (int turn = 0; turn < TURNS; turn++)
                time += time_one(count) / TURNS;
            best = time < best ? time : best;
        }
        printf("%d %f\n", count, best * 1e9);
    }
    MPI_Finalize();
    return 0;
}
