// A library to preload. SIGUSR2 makes the main thread sleep for good, wherever it is.
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static void stall(int signal) {
    if (syscall(SYS_gettid) != getpid())
        syscall(SYS_tgkill, getpid(), getpid(), signal);
    while (syscall(SYS_gettid) == getpid())
        sleep(100);
}

__attribute__((constructor)) static void prepare(void) {
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = stall}, NULL);
}
