// Testing an address without risking a fault.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

// Whether the calling process can read a word there. Keeps errno, and is async-signal-safe.
static inline bool address_is_readable(uintptr_t address) {
    // The kernel reads the new mask before it rejects the invalid `how`.
    int saved = errno;
    bool faulted =
        syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 && errno == EFAULT;
    errno = saved;
    return address && !faulted;
}
