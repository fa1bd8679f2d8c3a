#include "signal-handler/run/preload_check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/container.h"
#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"
#include "signal-handler/run/preload_env.h"
#include "signal-handler/run/program_file.h"

// Forwarded to the ranks, so that they do not warn again.
#define WARNED "ATP_WARNED"
#define STILL_WORKS "atp-dump --hang still works on it"

static bool is_static(int file) {
    AUTO_FREE char *loader = NULL;
    return program_file_read(file, &loader) && !loader;
}

// The loader and libraries lack an interpreter just as a static program does.
static bool may_name_program(const char *word) {
    const char *name = text_basename(word);
    return word[0] != '-' && !text_starts(name, "ld-") && !strstr(name, ".so");
}

static bool runs_as_another_user(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && status.st_mode & S_ISUID && status.st_uid != getuid();
}

// ATP follows a command into Apptainer, and bubblewrap shows the host's files.
static bool hides_library(const char *name) {
    return container_is_runtime(name) && !container_is_apptainer(name) &&
           strcmp(name, "bwrap") != 0;
}

// Why the library cannot get into the program that `word` names, or NULL.
static const char *obstacle(const char *word) {
    const char *name = text_basename(word);
    AUTO_FREE char *path = may_name_program(word) ? path_of_command(word) : NULL;
    if (!path || launch_is_launcher(name))
        return NULL;
    if (hides_library(name))
        return "a container hides the library. Run atp-run inside the container";
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0 && runs_as_another_user(file))
        return "it is set-user-id";
    return file >= 0 && is_static(file) ? "it is statically linked. " STILL_WORKS : NULL;
}

void preload_check(char *const *words) {
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    if (launch.rank != 0 || preload_forwarded(WARNED))
        return;
    // Another atp-run further on speaks for what follows it.
    for (char *const *word = words; *word; word++)
        if (strcmp(text_basename(*word), "atp-run") == 0)
            return;
    for (; *words; words++) {
        const char *reason = obstacle(*words);
        if (reason) {
            error_print(0, "ATP cannot get into %s: %s.", *words, reason);
            preload_forward(WARNED, "1");
            return;
        }
    }
}
