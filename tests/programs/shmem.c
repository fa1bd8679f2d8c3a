// An OpenSHMEM job whose last PE crashes once the file "go" appears. The others wait for it.
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

static int *volatile nowhere;

int main(void) {
    shmem_init();
    puts("ready");
    fflush(stdout);
    if (shmem_my_pe() == shmem_n_pes() - 1) {
        while (access("go", F_OK) != 0)
            usleep(20000);
        *nowhere = 1; // crash
    }
    shmem_barrier_all(); // barrier
    shmem_finalize();
    return 0;
}
