#include "common/helpers/helper.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"

struct helper_call {
    const char *const *words;
    const struct buffer *input;
};

// The agent lies beside the helpers, and the commands in bin/.
static char *find_helper(const char *name) {
    AUTO_FREE char *beside = path_beside_program(name);
    if (access(beside, X_OK) == 0)
        return TAKE(beside);
    return path_beside_program(short_format(BIN_TO_LIB "/atp/%s", name).text);
}

static bool redirect_input(const struct buffer *input) {
    int file = memfd_create("atp-input", MFD_CLOEXEC);
    return file >= 0 && file_write_all(file, input->data, input->size) &&
           lseek(file, 0, SEEK_SET) == 0 && dup2(file, STDIN_FILENO) >= 0;
}

static void become_helper(const void *argument) {
    const struct helper_call *call = argument;
    AUTO_FREE char *path = find_helper(call->words[0]);
    unsetenv("LD_PRELOAD"); // or it would be taken for a rank
    if (!call->input || redirect_input(call->input))
        execv(path, (char *const *)call->words);
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", path);
}

bool helper_run(const char *const *words, const struct buffer *input, nanos deadline,
                struct buffer *output, struct error *error) {
    struct helper_call call = {words, input};
    AUTO(subprocess_task_release)
    struct subprocess_task task = {.function = become_helper, .argument = &call};
    subprocess_run_all(&task, 1, (struct subprocess_limits){.deadline = deadline});
    buffer_append(output, task.output.data, task.output.size);
    if (task.output.size)
        return true;
    if (task.errors.size)
        return error_set(error, "%.*s", (int)strcspn(task.errors.data, "\n"), task.errors.data);
    return error_set(error, "%s %s", words[0],
                     clock_now() >= deadline ? "did not answer in time" : "has failed");
}
