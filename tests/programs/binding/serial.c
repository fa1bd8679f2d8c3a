// A plugin for host.c that is built on stub.c.
#include <dlfcn.h>
#include <stddef.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(const int *in, int *out, int count, long type, long op, long comm);
int MPI_Finalize(void);

int start(void) {
    return MPI_Init(NULL, NULL);
}

int sum(void) {
    int one = 1, total = 0;
    MPI_Allreduce(&one, &total, 1, 1, 1, 1);
    return total;
}

int stop(void) {
    return MPI_Finalize();
}

// Only this plugin's own RUNPATH leads there.
int finds_neighbour(void) {
    return dlopen("libneighbour.so", RTLD_NOW) != NULL;
}
