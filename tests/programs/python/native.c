// A library that the scripts here call through ctypes.
#include <stdio.h>
#include <unistd.h>

static volatile int calls;

void park(void) {
    dprintf(STDOUT_FILENO, "parked\n");
    for (;;)
        pause(); // pauses
}

void call_back(void (*function)(void)) {
    function();
    calls++;
}

void store(int *cell) {
    *cell = 1; // stores
}
