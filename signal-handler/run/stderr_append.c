#include "signal-handler/run/stderr_append.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/proc.h"
#include "common/syscalls.h"

// It came with Linux 5.6, and seccomp filters of containers refuse it.
static bool has_pidfd_getfd(void) {
    AUTO_CLOSE int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    AUTO_CLOSE int copy = (int)syscall(SYS_pidfd_getfd, self, STDERR_FILENO, 0);
    return copy >= 0;
}

// pidfd_getfd takes the right to trace, and only ranks grant that to the agent.
static bool yama_guards_launcher(void) {
    return proc_yama_scope() > 0;
}

static bool is_at_end_of_plain_file(void) {
    struct stat status;
    return fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
           lseek(STDERR_FILENO, 0, SEEK_CUR) == status.st_size;
}

void stderr_append_if_needed(void) {
    if (is_at_end_of_plain_file() && (yama_guards_launcher() || !has_pidfd_getfd()))
        fcntl(STDERR_FILENO, F_SETFL, fcntl(STDERR_FILENO, F_GETFL) | O_APPEND);
}
