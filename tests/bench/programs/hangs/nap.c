// Makes Open MPI's ranks sleep while they wait, so that many stalled jobs fit on one core, and
// counts their turns. Each function ends in a tail call, and so leaves no frame for ATP to see.
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { SHORTEST_NS = 100000, LONGEST_NS = 10000000, TURNS_TO_DOUBLE = 4 };
enum { LAZY_WAIT_US = 100 }; // what Open MPI sleeps between its polls in MPI_Init and MPI_Finalize

static int turns_before_the_log;
volatile int *nap_turns = &turns_before_the_log;
int nap_streak;

static int nap(long nanoseconds) {
    static _Thread_local struct timespec length;
    length = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
    return nanosleep(&length, NULL);
}

int sched_yield(void) {
    long length = (long)SHORTEST_NS << nap_streak / TURNS_TO_DOUBLE;
    nap_streak += length < LONGEST_NS;
    ++*nap_turns;
    return nap(length < LONGEST_NS ? length : LONGEST_NS);
}

int usleep(useconds_t microseconds) {
    return microseconds == LAZY_WAIT_US ? sched_yield() : nap(microseconds * 1000L);
}
