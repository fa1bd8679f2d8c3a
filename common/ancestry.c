#include "common/ancestry.h"

#include <unistd.h>

#include "common/launch.h"
#include "common/proc.h"

enum { NEW_FOR_SECONDS = 60 };

pid_t ancestry_find_named(pid_t pid, const char *name) {
    struct proc_stat stat;
    for (; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (strcmp(stat.name, name) == 0)
            return pid;
    return 0;
}

pid_t ancestry_find_launcher(pid_t pid) {
    struct proc_stat stat;
    for (; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (launch_is_launcher(stat.name) || launch_runs_script(pid))
            return pid;
    return 0;
}

bool ancestry_includes(pid_t pid, pid_t ancestor) {
    struct proc_stat stat;
    while (pid > 1 && pid != ancestor && proc_stat(pid, &stat))
        pid = stat.parent;
    return pid == ancestor;
}

bool ancestry_is_hidden(pid_t parent) {
    struct proc_stat stat;
    return parent > 1 && !proc_stat(parent, &stat);
}

struct starter ancestry_find_starter(pid_t pid) {
    struct proc_stat child = {0}, parent;
    proc_stat(pid, &child);
    for (; proc_stat(child.parent, &parent); child = parent)
        if (!launch_is_wrapper(parent.name) || parent.parent <= 1) {
            uint64_t age = (child.start - parent.start) / sysconf(_SC_CLK_TCK);
            return (struct starter){child.parent, parent.start, age < NEW_FOR_SECONDS};
        }
    return (struct starter){.pid = child.parent};
}
