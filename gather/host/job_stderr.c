#include "gather/host/job_stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "common/log.h"
#include "common/syscalls.h"
#include "gather/protocol/unix_socket.h"

#define READER_PATIENCE SECOND

static int borrow_from(pid_t pid) {
    AUTO_CLOSE int pidfd = process_watch(pid);
    int copy = (int)syscall(SYS_pidfd_getfd, pidfd, STDERR_FILENO, 0);
    if (copy < 0) // before Linux 5.6, or without the right to trace
        copy = open(proc_path(pid, "fd/2").text,
                    O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return copy;
}

// The process that atp-run became, if it runs on this host and still carries the same mark.
static pid_t local_launcher(void) {
    const char *mark = getenv(LAUNCH_VARIABLE);
    struct launch_origin origin = launch_origin(mark);
    if (!origin.pid || strcmp(origin.host, proc_host_name()) != 0)
        return 0;
    AUTO_FREE char **environment = proc_strings(origin.pid, "environ");
    return text_order(environment_get(environment, LAUNCH_VARIABLE), mark) == 0 ? origin.pid : 0;
}

int job_stderr_borrow(const struct local_ranks *ranks, bool ending) {
    pid_t launcher = local_launcher();
    int copy = ending && launcher ? borrow_from(launcher) : -1;
    ARRAY_EACH (rank, ranks->list)
        if (copy < 0 && target_is_running(&rank->target))
            copy = borrow_from(rank->target.pid);
    return copy < 0 && launcher ? borrow_from(launcher) : copy;
}

// The descriptor is shared with a rank, and may be non-blocking.
void job_stderr_write(int job_stderr, const struct buffer *text) {
    struct pollfd watched = {job_stderr, POLLOUT, 0};
    for (size_t done = 0; job_stderr >= 0 && done < text->size;) {
        if (poll(&watched, 1, READER_PATIENCE / MILLISECOND) <= 0)
            return;
        ssize_t length = write(job_stderr, text->data + done, MIN(text->size - done, PIPE_BUF));
        if (length < 0 && errno != EAGAIN)
            return;
        done += MAX(length, 0);
    }
}

// Closes the descriptor.
static void say_through(int descriptor, const char *message) {
    AUTO_CLOSE int job_stderr = descriptor;
    log_line("%s", message);
    AUTO_FREE char *safe = text_escape(message, "\n");
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text, "ATP: %s\n", safe);
    job_stderr_write(job_stderr, &text);
}

void job_stderr_say(const struct local_ranks *ranks, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    say_through(job_stderr_borrow(ranks, false), message);
}

void job_stderr_say_for_launcher(pid_t launcher, const char *message) {
    say_through(borrow_from(launcher), message);
}
