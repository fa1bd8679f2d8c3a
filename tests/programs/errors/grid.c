// A library for caller.c.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) void grid_fatal(const char *reason) {
    fprintf(stderr, "grid error: %s\n", reason);
    abort();
}

void *grid_resize(int size) {
    if (size < 0)
        grid_fatal("a size is negative");
    return malloc(size);
}

__attribute__((noinline)) static void put(volatile int *cell, int value) {
    *cell = value; // store
}

int grid_store(int *cell, int value) {
    put(cell, value);
    return value + 1;
}

int grid_check(int size) {
    if (printf("checking\n") > size)
        abort();
    return size + 1;
}
