// An MPI program that is linked with the library of loads_library.c. It waits inside that until the
// file "go" appears, and then aborts.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int flux(void (*visit)(void));

static void await_go(void) {
    puts("awaits go");
    fflush(stdout);
    while (access("go", F_OK) != 0)
        usleep(10000);
    abort();
}

int main(void) {
    MPI_Init(NULL, NULL);
    return flux(await_go);
}
