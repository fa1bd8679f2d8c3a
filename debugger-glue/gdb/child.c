#include "debugger-glue/gdb/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/memory.h"

static int spawn(pid_t *pid, char *const *words, enum child_kind kind, int input, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (kind == CHILD_APART)
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, kind == CHILD_APART
                                              ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID
                                              : POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawnp(pid, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

bool child_start(struct child *child, char *const *words, enum child_kind kind,
                 struct error *error) {
    int input[2] = {-1, -1}, output[2] = {-1, -1};
    *child = (struct child){.input = -1, .output = -1};
    bool started = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                   (errno = spawn(&child->pid, words, kind, input[0], output[1])) == 0;
    descriptor_release(&input[0]);
    descriptor_release(&output[1]);
    child->input = input[1];
    child->output = output[0];
    if (started)
        return true;
    child->pid = 0;
    descriptor_release(&child->input);
    descriptor_release(&child->output);
    return error_system(error, "cannot run %s", words[0]);
}

int child_finish(struct child *child) {
    int status = 0;
    descriptor_release(&child->input);
    descriptor_release(&child->output);
    if (child->pid)
        TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    child->pid = 0;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_leave(struct child *child) {
    descriptor_release(&child->input);
    descriptor_release(&child->output);
    child->pid = 0;
}
