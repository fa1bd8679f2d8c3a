// Misuses the library of grid.c in the way that its argument names.
#include <stdlib.h>
#include <string.h>

void *grid_resize(int size);
int grid_check(int size);
int grid_store(int *cell, int value);

static void shrink(int size) {
    free(grid_resize(size)); // resize
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "resize") == 0)
        shrink(-4);
    if (strcmp(argv[1], "check") == 0)
        grid_check(0);
    return grid_store(NULL, argc);
}
