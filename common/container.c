#include "common/container.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/ancestry.h"
#include "common/files.h"
#include "common/hash_index.h"
#include "common/proc.h"

// The kernel's first namespaces have fixed inodes (include/linux/proc_ns.h).
#define FIRST_PID_NAMESPACE 0xEFFFFFFCU
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU
#define PID_NAMESPACE "/proc/self/ns/pid"
#define USER_NAMESPACE "/proc/self/ns/user"

bool container_is_apptainer(const char *name) {
    return text_among(name, "apptainer singularity");
}

bool container_is_runtime(const char *name) {
    return container_is_apptainer(name) ||
           text_among(name, "bwrap docker podman shifter enroot ch-run sarus");
}

// 0 if the kernel has no such namespaces.
static uint64_t namespace_inode(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool is_nested(const char *path, uint64_t first) {
    uint64_t inode = namespace_inode(path);
    return inode && inode != first;
}

uint32_t container_mark(void) {
    return hash_mix(hash_mix(0, namespace_inode(PID_NAMESPACE)), namespace_inode(USER_NAMESPACE));
}

bool container_has_own_proc(void) {
    char text[16];
    pid_t shown = 0;
    ssize_t length = readlink("/proc/self", text, sizeof text);
    for (ssize_t i = 0; i < length; i++)
        shown = 10 * shown + (text[i] - '0');
    return shown == getpid();
}

// The launcher's daemon, or else the highest process that can be seen.
static pid_t find_top(struct proc_stat *stat) {
    pid_t top = getpid();
    for (pid_t pid = top; proc_stat(pid, stat); pid = stat->parent) {
        top = pid;
        if (launch_is_daemon(stat->name))
            break;
    }
    return top;
}

// Another process's namespaces are secret, but its map is not, and reads differently from outside.
static bool shares_user_namespace(pid_t pid) {
    char own[256] = "", other[256] = "";
    file_peek("/proc/self/uid_map", own, sizeof own);
    file_peek(proc_path(pid, "uid_map").text, other, sizeof other);
    return strcmp(own, other) == 0;
}

// An unknown launcher's daemon is not recognized, so its absence says nothing.
static bool is_parted_from(enum launcher launcher) {
    bool has_own_pids = is_nested(PID_NAMESPACE, FIRST_PID_NAMESPACE);
    bool has_own_users = is_nested(USER_NAMESPACE, FIRST_USER_NAMESPACE);
    if (launcher == LAUNCHER_NONE || !(has_own_pids || has_own_users))
        return false;
    struct proc_stat stat = {0};
    pid_t top = find_top(&stat);
    if (launch_is_daemon(stat.name))
        return !shares_user_namespace(top);
    if (ancestry_is_hidden(stat.parent))
        return has_own_users;
    return launcher < LAUNCHER_OTHER_PMI && has_own_pids;
}

void container_identify(struct launch *launch) {
    launch->is_contained = is_parted_from(launch->launcher);
    if (launch->is_contained) // a host's number would stand for several agents
        launch->host_index = launch->host_count = 0;
}
