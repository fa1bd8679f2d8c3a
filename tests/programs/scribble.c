// Overwrites ATP's shared memory in the middle of MPI traffic, as a stray pointer might.
//
//   scribble zeros|ones|random crash|finish|overrun|underrun FROM:TO...
//
// Rank N overwrites the bytes of the Nth range. Then rank 0 crashes, or all ranks finish, or rank 0
// writes just past one end of the memory.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int *volatile nowhere;
static unsigned char *start, *end;

static void find_shared_memory(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512], *rest; maps && fgets(line, sizeof line, maps);)
        if (strstr(line, "/memfd:atp-")) {
            start = (unsigned char *)strtoul(line, &rest, 16);
            end = (unsigned char *)strtoul(rest + 1, NULL, 16);
        }
    if (!start)
        exit(EXIT_FAILURE);
    fclose(maps);
}

static void overwrite(const char *fill, const char *range, unsigned seed) {
    char *rest;
    size_t from = strtoul(range, &rest, 10), to = strtoul(rest + 1, NULL, 10);
    for (size_t i = from; i < to; i++)
        start[i] = fill[0] == 'z' ? 0 : fill[0] == 'o' ? 0xff : rand_r(&seed) >> 8;
}

// Uses requests, wildcards and communicators, for which the recorder keeps tables.
static int communicate(int rank, int size) {
    MPI_Comm copy;
    MPI_Request requests[2];
    int received, sum;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, &requests[0]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, 0, copy, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(&received, &sum, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_free(&copy);
    return sum;
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    find_shared_memory();
    int total = communicate(rank, size);
    if (3 + rank < argc)
        overwrite(argv[1], argv[3 + rank], rank + 1);
    total += communicate(rank, size);
    if (rank == 0 && strcmp(argv[2], "crash") == 0)
        *nowhere = total; // crash
    if (rank == 0 && strcmp(argv[2], "overrun") == 0)
        end[0] = 1; // overrun
    if (rank == 0 && strcmp(argv[2], "underrun") == 0)
        start[-1] = 1; // underrun
    // Long enough for the agent to read the garbage.
    for (int step = 0; step < 40; step++, usleep(30000))
        total += communicate(rank, size);
    MPI_Finalize();
    printf("total %d\n", total);
    return 0;
}
