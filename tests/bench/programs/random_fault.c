// Says "ready", and waits for the file "fault" to name a rank and a moment, in seconds since 1970.
// That rank crashes at that moment. The argument says what the ranks do until then, and after:
//
//   lockstep   they meet in a collective every few milliseconds, so the others stall at the fault
//   stalled    the others have long been waiting for that rank
//   computing  they make no MPI call
//   dozing     the same, for hundreds of hosts on one machine: they hardly ever run
//
// Real ranks have cores of their own. These nap, so as not to starve the tool that is being timed.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NAP = 1000, DOZE = 60000000 }; // microseconds

static int *volatile nowhere;

static double wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int start(void) {
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static void meet(void) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(NAP);
}

// The moment of this rank's fault, or 0.
static double await_order(int rank, const char *mode) {
    char text[64], *rest;
    FILE *file;
    while (!(file = fopen("fault", "r")))
        usleep(strcmp(mode, "dozing") == 0 ? 1000000 : 100000);
    if (!fgets(text, sizeof text, file))
        abort();
    fclose(file);
    return strtol(text, &rest, 10) == rank ? strtod(rest, NULL) : 0;
}

__attribute__((noinline)) static void step(const char *mode, double fault) {
    if (fault && wall_clock() >= fault)
        *nowhere = 1;
    usleep(fault || strcmp(mode, "dozing") != 0 ? NAP : DOZE);
    if (strcmp(mode, "lockstep") == 0 || (strcmp(mode, "stalled") == 0 && !fault))
        meet();
}

int main(int argc, char **argv) {
    int rank = start();
    puts("ready");
    fflush(stdout);
    const char *mode = argc > 1 ? argv[1] : "dozing";
    double fault = await_order(rank, mode);
    for (;;)
        step(mode, fault);
}
