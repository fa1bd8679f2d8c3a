#include "gather/launcher/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.h"
#include "tree-merge/json/json.h"

enum { AT_ONCE = 128 };

static void become(const struct child *child, int output, int errors) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    if (child->function) {
        child->function(child->argument);
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    if (child->line.count)
        execvp(child->line.items[0], child->line.items);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", child->line.count ? child->line.items[0] : "it");
    _exit(EXIT_FAILURE);
}

static void start(struct child *child) {
    int output[2] = {-1, -1}, errors[2] = {-1, -1};
    fflush(stdout);
    if (pipe2(output, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0 &&
        (child->pid = fork()) == 0)
        become(child, output[1], errors[1]);
    descriptor_release(&output[1]);
    descriptor_release(&errors[1]);
    child->pipes[0] = output[0];
    child->pipes[1] = errors[0];
}

static void take(int *pipe, struct buffer *into) {
    char bytes[1 << 16];
    ssize_t length = read(*pipe, bytes, sizeof bytes);
    if (length > 0 && into->size < REPORT_BYTE_LIMIT)
        buffer_append(into, bytes, length);
    else
        descriptor_release(pipe);
}

// A child is done when its output ends: a master process of ssh may keep the other pipe for good.
static void listen_to(struct child *children, size_t count, nanos deadline) {
    AUTO_FREE struct pollfd *watched = NEW(struct pollfd, 2 * count);
    AUTO_FREE size_t *places = NEW(size_t, 2 * count);
    size_t open = 0;
    for (size_t i = 0; i < 2 * count; i++)
        if (children[i / 2].pipes[0] >= 0) {
            watched[open] = (struct pollfd){children[i / 2].pipes[i % 2], POLLIN, 0};
            places[open++] = i;
        }
    poll(watched, open, open ? clock_timeout(deadline) : 0);
    for (size_t i = 0; i < open; i++) {
        struct child *child = &children[places[i] / 2];
        if (watched[i].revents)
            take(&child->pipes[places[i] % 2], places[i] % 2 ? &child->errors : &child->output);
        if (places[i] % 2 && child->pipes[0] < 0)
            descriptor_release(&child->pipes[1]);
    }
}

void children_run(struct child *children, size_t count, nanos deadline,
                  void (*on_wait)(size_t ended, size_t count)) {
    size_t started = 0;
    for (size_t ended = 0; ended < count && clock_now() < deadline;) {
        while (started < MIN(count, ended + AT_ONCE))
            start(&children[started++]);
        listen_to(children, started, MIN(deadline, clock_now() + 200 * MILLISECOND));
        ended = 0;
        for (size_t i = 0; i < started; i++)
            ended += children[i].pipes[0] < 0;
        if (on_wait)
            on_wait(ended, count);
    }
    for (struct child *child = children; child < children + started; child++) {
        if (child->pipes[0] >= 0 && child->pid > 0)
            kill(child->pid, SIGKILL);
        descriptor_release(&child->pipes[0]);
        descriptor_release(&child->pipes[1]);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

void child_release(struct child *child) {
    command_line_release(&child->line);
    buffer_release(&child->output);
    buffer_release(&child->errors);
}

char *child_output(const char *const *words) {
    AUTO(child_release) struct child child = {0};
    for (; *words; words++)
        command_line_add(&child.line, *words);
    children_run(&child, 1, clock_now() + 10 * SECOND, NULL);
    return buffer_take(&child.output);
}
