#include "gather/worker/saving.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/protocol/unix_socket.h"

// A server that comes back within this time still gets the report.
#define LONGEST_SAVING (600 * SECOND)

static void save(const struct report_dir *store, const struct report *report,
                 struct buffer *outcome) {
    AUTO_FREE char *directory = report_dir_save(store, report, outcome);
    log_line("the report is %s%s", directory ? "in " : "not saved", directory ? directory : "");
}

// Only a fatal signal ends a wait for NFS.
static void die_after(nanos time) {
    sigset_t alarm_signal;
    sigemptyset(&alarm_signal);
    sigaddset(&alarm_signal, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &alarm_signal, NULL);
    alarm(time / SECOND);
}

struct saving saving_start(const struct report_dir *store, const struct report *report) {
    struct saving saving = {.store = store, .pipe = -1};
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        descriptors_close_others(ends[1], -1); // the job's standard error among them
        die_after(LONGEST_SAVING);
        save(store, report, &saving.outcome);
        file_write_all(ends[1], saving.outcome.data, saving.outcome.size);
        _exit(EXIT_SUCCESS);
    }
    descriptor_release(&ends[1]);
    saving.pipe = ends[0];
    if (child < 0) {
        descriptor_release(&saving.pipe);
        save(store, report, &saving.outcome);
    }
    return saving;
}

bool saving_await(struct saving *saving, nanos deadline) {
    while (saving->pipe >= 0 && socket_is_readable(saving->pipe, deadline)) {
        char bytes[1024];
        ssize_t count = read(saving->pipe, bytes, sizeof bytes);
        if (count > 0)
            buffer_append(&saving->outcome, bytes, count);
        else
            descriptor_release(&saving->pipe);
    }
    return saving->pipe < 0;
}

void saving_finish(struct saving *saving, struct buffer *summary) {
    AUTO_FREE char *parent = text_escape(saving->store->parent, "");
    if (saving->outcome.size)
        buffer_add(summary, saving->outcome.data);
    else if (saving->pipe < 0)
        buffer_add(summary, "The report was not saved: the process that was writing it died.\n");
    else
        buffer_format(summary,
                      "The report is not saved yet: %s is slow or does not answer. It may still "
                      "appear there.\n",
                      parent);
    descriptor_release(&saving->pipe);
    buffer_release(&saving->outcome);
}
