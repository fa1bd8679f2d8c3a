// A library that makes the wall clock of a process wrong by SKEW_SECONDS, as its host's might be.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef SKEW_SECONDS
#define SKEW_SECONDS 0
#endif

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && clock == CLOCK_REALTIME)
        time->tv_sec += SKEW_SECONDS;
    return result;
}
