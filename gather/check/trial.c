#include "gather/check/trial.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define POLL_INTERVAL (50 * MILLISECOND)
// Not every launcher ends a job when one of its ranks has died.
#define TIME_AFTER_SUMMARY (3 * SECOND)
#define TIME_TO_OBEY_SIGNAL (5 * SECOND)

enum { OUTPUT_LIMIT = 256 << 20, EXIT_CANNOT_RUN = 126 };

static sigset_t interrupting;
static int interruption;

void trials_catch_interruptions(void) {
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigemptyset(&interrupting);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&interrupting, signals[i]);
    }
    sigprocmask(SIG_BLOCK, &interrupting, NULL);
}

int trials_interruption(void) {
    return interruption;
}

static bool pause_is_interrupted(void) {
    struct timespec span = clock_span(POLL_INTERVAL);
    int number = sigtimedwait(&interrupting, NULL, &span);
    interruption = number > 0 ? number : interruption;
    return number > 0;
}

// The file's offset is the launcher's too, and must stay where it is.
static void read_output(struct trial *trial, const struct subprocess *launcher,
                        struct buffer *output) {
    char bytes[1 << 16];
    ssize_t length;
    while (output->size < OUTPUT_LIMIT &&
           (length = pread(launcher->output, bytes, sizeof bytes, (off_t)output->size)) > 0)
        buffer_append(output, bytes, length);
    buffer_add(output, "");
    trial->output = output->data;
}

bool trial_printed_summary(const struct trial *trial) {
    return trial->output && strstr(trial->output, "ATP: job ");
}

static void watch(struct trial *trial, const struct subprocess *launcher, struct buffer *output) {
    nanos deadline = clock_now() + trial->limit;
    while (!subprocess_has_ended(launcher) && !trial->timed_out && !pause_is_interrupted()) {
        read_output(trial, launcher, output);
        if (trial_printed_summary(trial))
            deadline = MIN(deadline, clock_now() + TIME_AFTER_SUMMARY);
        trial->timed_out = clock_now() > deadline;
    }
}

// It leads a process group of its own, which holds its remote shells too.
static void signal_unless_ended(const struct subprocess *launcher, int number) {
    if (!subprocess_has_ended(launcher))
        kill(-launcher->pid, number);
    nanos deadline = clock_now() + TIME_TO_OBEY_SIGNAL;
    while (!subprocess_has_ended(launcher) && clock_now() < deadline)
        clock_pause(POLL_INTERVAL);
}

void trial_run(struct trial *trial, const command_line *line, nanos limit) {
    const struct subprocess_options options = {STREAM_NULL, STREAM_MEMORY, STREAM_WITH_OUTPUT,
                                               .own_session = true};
    struct subprocess launcher;
    struct error error;
    *trial = (struct trial){.limit = limit, .status = EXIT_CANNOT_RUN};
    if (!subprocess_start(&launcher, (const char *const *)line->items, options, &error)) {
        trial->output = text_copy(error.text);
        return;
    }
    // Several processes write there, and the kernel does not guard the offset of a file in memory.
    fcntl(launcher.output, F_SETFL, O_APPEND);
    struct buffer output = {0}; // the trial keeps its data
    watch(trial, &launcher, &output);
    signal_unless_ended(&launcher, SIGTERM);
    signal_unless_ended(&launcher, SIGKILL);
    read_output(trial, &launcher, &output);
    if (subprocess_has_ended(&launcher))
        trial->status = subprocess_wait(&launcher);
    subprocess_leave(&launcher);
}

void trial_release(struct trial *trial) {
    free(trial->output);
    report_destroy(&trial->report);
}
