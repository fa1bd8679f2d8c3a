// Jobs that lose a known share of their time in one way each.
//   delays KIND STEPS [NAPS]
// With NAPS the ranks' work is sleep of that many times the length, which a busy machine cannot
// slow down.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LARGE = 1 << 18 }; // too many bytes to be sent before they are asked for

static int rank, size, naps;
static char message[LARGE];
static volatile double sink;

static double cpu_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

#define WORK(name) \
    __attribute__((noinline)) static void name(long milliseconds) { \
        if (naps) \
            nanosleep(&(struct timespec){0, naps * milliseconds * 1000000}, NULL); \
        for (double end = cpu_milliseconds() + (double)milliseconds, sum = __LINE__; \
             !naps && cpu_milliseconds() < end; sink = sum) \
            for (int i = 0; i < 100000; i++) \
                sum = sum * 0.5 + i; \
    }
WORK(usual)
WORK(extra) // extra
WORK(second)
WORK(third)
WORK(fourth)
WORK(fifth)

static void receive(int bytes, int from) {
    MPI_Recv(message, bytes, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // receive
}

static void late_sender(void) {
    usual(5);
    if (rank == 0) {
        extra(15);
        MPI_Send(message, 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    } else {
        receive(8, MPI_ANY_SOURCE);
    }
}

static void late_receiver(void) {
    usual(5);
    if (rank == 0) {
        MPI_Send(message, LARGE, MPI_CHAR, 1, 0, MPI_COMM_WORLD); // send
    } else {
        extra(15);
        receive(LARGE, 0);
    }
}

static void polling(void) {
    MPI_Request request;
    usual(5);
    if (rank == 0) {
        extra(15);
        MPI_Send(message, 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(message, 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE); // test
}

// The last rank is the slow one, and each passes its delay on to the one before it.
static void chain(void) {
    usual(5);
    if (rank == size - 1)
        extra(15);
    else
        receive(8, rank + 1);
    if (rank > 0)
        MPI_Send(message, 8, MPI_CHAR, rank - 1, 0, MPI_COMM_WORLD);
}

static void halo(void) {
    MPI_Request requests[4];
    usual(5);
    if (rank == 1)
        extra(15);
    for (int side = 0; side < 2; side++) {
        int peer = (rank + (side ? 1 : size - 1)) % size;
        MPI_Irecv(message + 8L * side, 8, MPI_CHAR, peer, side, MPI_COMM_WORLD, requests + side);
        MPI_Isend(message + 16, 8, MPI_CHAR, peer, !side, MPI_COMM_WORLD, requests + 2 + side);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE); // halo
}

static void in_turn(void) {
    if (rank == 1)
        receive(8, 0);
    usual(10);
    MPI_Send(message, 8, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
    if (rank == 0)
        receive(8, 1);
}

static void five_functions(void) {
    if (rank == 0) {
        extra(4);
        second(4);
        third(4);
        fourth(4);
        fifth(4);
    }
    MPI_Barrier(MPI_COMM_WORLD); // barrier
}

static void no_calls(void) {
    usual(5);
    if (rank == 0)
        extra(15);
}

static void even(void) {
    usual(20);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void serial_part(void) {
    extra(10);
#pragma omp parallel
    usual(10);
}

static void uneven_threads(void) {
#pragma omp parallel
    {
        usual(5);
#pragma omp master
        extra(15);
    }
}

static const struct {
    const char *name;
    void (*step)(void);
} kinds[] = {{"late-sender", late_sender},
             {"late-receiver", late_receiver},
             {"polling", polling},
             {"chain", chain},
             {"halo", halo},
             {"in-turn", in_turn},
             {"five-functions", five_functions},
             {"no-calls", no_calls},
             {"even", even},
             {"serial-part", serial_part},
             {"uneven-threads", uneven_threads}};

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    naps = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
    printf("ready\n");
    fflush(stdout);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        for (long step = strtol(argv[2], NULL, 10); step > 0 && !strcmp(argv[1], kinds[i].name);
             step--)
            kinds[i].step();
    MPI_Finalize();
    return 0;
}
