// A library that makes a process's monotonic clock gain DRIFT_PPM, and swing by SWING_US every half
// second, which no straight line can undo. Both count from the time ORIGIN_NS, so the processes of
// a host agree.
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static double origin, drift, swing;

static double number(const char *name) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

__attribute__((constructor)) static void read_settings(void) {
    origin = number("ORIGIN_NS");
    drift = number("DRIFT_PPM") / 1e6;
    swing = number("SWING_US") * 1e3;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result != 0 || clock != CLOCK_MONOTONIC)
        return result;
    long long now = time->tv_sec * 1000000000LL + time->tv_nsec;
    double elapsed = (double)now - origin;
    now += (long long)(drift * elapsed + swing * sin(elapsed / 5e8 * 2 * M_PI));
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}
