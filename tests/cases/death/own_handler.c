// The program's own SIGSEGV handler, installed after MPI_Init, prints a line and exits.
// trigger: crash
// signal: SIGSEGV
// suspects: 0
// status: 1
// output: solver caught a fault
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

static double storage[8];
static double *volatile fluxes = storage;

static void report_fault(int number) {
    static const char message[] = "solver caught a fault\n";
    (void)number;
    write(STDOUT_FILENO, message, sizeof message - 1);
    _exit(1);
}

__attribute__((noinline)) void store_flux(double flux) {
    fluxes[0] = flux; // at: 0
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    signal(SIGSEGV, report_fault);
    if (rank == 0) {
        usleep(300000);
        fluxes = NULL;
    }
    store_flux(rank);            // at: 0
    MPI_Barrier(MPI_COMM_WORLD); // at: 1-5
    MPI_Finalize();
    return 0;
}
