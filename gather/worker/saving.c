#include "gather/worker/saving.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "common/files.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/protocol/unix_socket.h"
#include "tree-merge/render/summary.h"

// A server that comes back within this time still gets the report.
#define LONGEST_SAVING (600 * SECOND)

// The outcome is the summary's last line, and then one of these.
enum { SAVED = 1, NOT_SAVED };

static void save(const struct report_dir *store, const struct report *report,
                 struct buffer *outcome) {
    AUTO_FREE char *directory = report_dir_save(store, report, outcome);
    log_line("the report is %s%s", directory ? "in " : "not saved", directory ? directory : "");
    buffer_format(outcome, "%c", directory ? SAVED : NOT_SAVED);
}

// Whoever reads the caller's output, or the job's, waits until it is closed.
static void keep_only(int descriptor) {
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (standard != descriptor)
            close(standard);
    descriptors_close_others(descriptor, -1);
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
        keep_only(ends[1]);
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

bool saving_finish(struct saving *saving, struct buffer *summary) {
    const struct buffer *outcome = &saving->outcome;
    int end = outcome->size ? outcome->data[outcome->size - 1] : 0;
    AUTO_FREE char *parent = text_escape(saving->store->parent, "");
    if (end == SAVED || end == NOT_SAVED)
        buffer_append(summary, outcome->data, outcome->size - 1);
    else if (saving->pipe < 0)
        buffer_add(summary, "The report was not saved: the process that was writing it died.\n");
    else
        buffer_format(summary,
                      "The report is not saved yet: %s is slow or does not answer. It may still "
                      "appear there.\n",
                      parent);
    descriptor_release(&saving->pipe);
    buffer_release(&saving->outcome);
    return end == SAVED;
}

bool saving_write(const struct report_dir *store, const struct report *report, int output,
                  nanos patience, struct buffer *summary) {
    nanos deadline = clock_now() + patience;
    struct saving saving = saving_start(store, report);
    summary_write(report, SUMMARY_SCREEN, summary);
    if (!saving_await(&saving, clock_now() + QUICK_SAVING) &&
        file_write_all(output, summary->data, summary->size))
        buffer_release(summary);
    saving_await(&saving, deadline);
    return saving_finish(&saving, summary);
}
