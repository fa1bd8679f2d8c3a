#include "signal-handler/run/rank_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"
#include "common/proc.h"
#include "signal-handler/run/path_option.h"

// Open MPI goes by the owner's permission alone.
static bool is_program(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IXUSR;
}

// What goes before a relative entry of a search path. Open MPI 5 takes those from the root.
static const char *relative_base(void) {
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    return launch.launcher == LAUNCHER_OPEN_MPI_5 ? "/" : "./";
}

// An entry may start with $VARIABLE. NULL if that is not set.
static char *directory_of_entry(const char *entry) {
    if (strcmp(entry, ".") == 0)
        return getcwd(NULL, 0);
    if (entry[0] != '$')
        return text_copy(entry);
    int length = (int)strcspn(entry, "/");
    const char *value = getenv(short_format("%.*s", length - 1, entry + 1).text);
    return value ? text_format("%s%s", value, entry + length) : NULL;
}

// Unlike the shell, Open MPI skips empty entries. `list` may be NULL.
static char *search(const char *list, const char *name) {
    AUTO_FREE char *entries = text_copy(list ? list : "");
    char *rest;
    for (char *entry = strtok_r(entries, ":", &rest); entry; entry = strtok_r(NULL, ":", &rest)) {
        AUTO_FREE char *directory = directory_of_entry(entry);
        if (!directory)
            continue;
        AUTO_FREE char *path =
            text_format("%s%s/%s", directory[0] == '/' ? "" : relative_base(), directory, name);
        if (is_program(path))
            return TAKE(path);
    }
    return NULL;
}

char *rank_command_find_program(const char *name) {
    path_option_share();
    if (strchr(name, '/'))
        return text_copy(name);
    AUTO_FREE char *option = path_option_in_effect();
    const char *lists[] = {option, getenv("PATH"), "."};
    char *path = NULL;
    for (size_t i = 0; i < COUNT_OF(lists) && !path; i++)
        path = search(lists[i], name);
    // The daemon did find it, so this is a version with other rules.
    return path ? path : path_of_command(name);
}

// The daemon uses its own PATH here, whatever the ranks are given.
char *rank_command_find_agent(const char *name) {
    if (name[0] == '/')
        return text_copy(name);
    AUTO_FREE char **daemon = proc_strings(getppid(), "environ");
    char *path = daemon ? search(environment_get(daemon, "PATH"), name) : NULL;
    return path ? path : search(getenv("PATH"), name);
}
