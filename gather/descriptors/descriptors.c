#include "gather/descriptors/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"

enum { FDINFO_LIMIT = 1 << 20 };

char *proc_link(pid_t pid, const char *name) {
    char target[PATH_MAX];
    ssize_t length = readlink(proc_path(pid, name).text, target, sizeof target);
    return length > 0 ? memory_copy(target, length) : NULL;
}

static void add_descriptor(pid_t pid, int number, descriptor_list *list) {
    char *target = proc_link(pid, short_format("fd/%d", number).text);
    if (target)
        *ARRAY_ADD(*list) = (struct descriptor){pid, number, target};
}

void descriptors_list(pid_t pid, descriptor_list *list) {
    AUTO_FREE int *numbers = proc_list(proc_path(pid, "fd").text);
    add_descriptor(pid, STDIN_FILENO, list); // proc_list has no 0
    for (int *number = numbers; *number; number++)
        add_descriptor(pid, *number, list);
}

void descriptors_release(descriptor_list *list) {
    ARRAY_EACH (descriptor, *list)
        free(descriptor->target);
    free(list->items);
    *list = (descriptor_list){0};
}

uint64_t descriptor_socket(const char *target) {
    return text_starts(target, "socket:[") ? strtoull(target + strlen("socket:["), NULL, 10) : 0;
}

// "1: POSIX  ADVISORY  WRITE 812 08:01:5678 0 EOF". A waiter's line has "->" after the number.
static bool parse_lock(const char *line, struct kernel_lock *lock) {
    static const char *const styles[] = {
        [LOCK_STYLE_FLOCK] = "FLOCK", [LOCK_STYLE_POSIX] = "POSIX", [LOCK_STYLE_OFD] = "OFDLCK"};
    char style[8], mode[8], pid[12], major[9], minor[9], inode[21], first[21], last[21];
    line += text_starts(line, "lock:") ? strlen("lock:") : 0;
    if (sscanf(line, "%*s %7s %*s %7s %11s %8[^:]:%8[^:]:%20s %20s %20s", style, mode, pid, major,
               minor, inode, first, last) != 8)
        return false;
    *lock = (struct kernel_lock){
        .exclusive = strcmp(mode, "WRITE") == 0,
        .pid = (pid_t)strtol(pid, NULL, 10),
        .device = makedev(strtoul(major, NULL, 16), strtoul(minor, NULL, 16)),
        .inode = strtoull(inode, NULL, 10),
        .last = INT64_MAX,
    };
    while (lock->style < COUNT_OF(styles) && strcmp(style, styles[lock->style]) != 0)
        lock->style++;
    return lock->style < COUNT_OF(styles) && text_number(first, INT64_MAX, &lock->first) &&
           (strcmp(last, "EOF") == 0 || text_number(last, INT64_MAX, &lock->last));
}

void kernel_locks_parse(const char *text, kernel_lock_list *locks) {
    AUTO_FREE char *copy = text_copy(text);
    struct kernel_lock lock;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (parse_lock(line, &lock))
            *ARRAY_ADD(*locks) = lock;
}

struct descriptor_info descriptor_info_read(pid_t pid, int number) {
    struct buffer text = {0};
    buffer_add(&text, "\n"); // proc_status_field wants one before each name
    bool is_open =
        file_read(short_format("/proc/%d/fdinfo/%d", pid, number).text, FDINFO_LIMIT, &text, NULL);
    struct descriptor_info info = {.text = buffer_take(&text)};
    uint64_t flags = proc_status_field(info.text, "flags", 8);
    is_open &= !(flags & O_PATH);
    info.reads = is_open && (flags & O_ACCMODE) != O_WRONLY;
    info.writes = is_open && (flags & O_ACCMODE) != O_RDONLY;
    info.position = proc_status_field(info.text, "pos", 10);
    info.mount_id = proc_status_field(info.text, "mnt_id", 10);
    const char *locks = strstr(info.text, "\nlock:");
    if (locks)
        kernel_locks_parse(locks, &info.locks);
    return info;
}

void descriptor_info_release(struct descriptor_info *info) {
    free(info->text);
    free(info->locks.items);
}

// The mounts are those of `viewer`. Old clients of some file systems ignore AT_STATX_DONT_SYNC, so
// those are asked only where fdinfo lacks the inode, as it does before Linux 5.14.
static struct open_file describe_open_file(pid_t pid, int number, pid_t viewer) {
    AUTO_DESCRIPTOR_INFO info = descriptor_info_read(pid, number);
    struct open_file file = {.inode = proc_status_field(info.text, "ino", 10)};
    mount_find(viewer, info.mount_id, &file.mount);
    bool may_ask = !file.mount.is_remote || text_among(file.mount.type, "nfs* fuse*") ||
                   (!file.inode && !text_among(file.mount.type, "lustre gpfs"));
    struct statx status;
    if (may_ask && statx(AT_FDCWD, short_format("/proc/%d/fd/%d", pid, number).text,
                         AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &status) == 0) {
        file.type = status.stx_mode & S_IFMT;
        file.inode = file.inode ? file.inode : status.stx_ino;
        file.size = status.stx_size;
    }
    return file;
}

struct open_file open_file_of(pid_t pid, int number) {
    return describe_open_file(pid, number, pid);
}

// From linux/openat2.h, which older systems lack.
static int open_cached(int root, const char *path) {
    enum { OPENAT2 = 437, IN_ROOT = 0x10, CACHED = 0x20 };
    uint64_t how[] = {O_PATH | O_CLOEXEC, 0, IN_ROOT | CACHED};
    return (int)syscall(OPENAT2, root, path, how, sizeof how);
}

struct open_file open_file_at(pid_t pid, const char *path) {
    AUTO_CLOSE int root = open(proc_path(pid, "root").text, O_PATH | O_CLOEXEC);
    AUTO_FREE char *known = text_copy(path);
    AUTO_CLOSE int found = open_cached(root, known);
    if (found >= 0)
        return describe_open_file(getpid(), found, pid);
    for (char *slash; found < 0 && (slash = strrchr(known, '/'));) {
        *slash = '\0';
        found = open_cached(root, known);
    }
    return (struct open_file){.mount = describe_open_file(getpid(), found, pid).mount};
}
