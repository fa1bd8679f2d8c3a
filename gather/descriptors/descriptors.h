// The open files of other processes. Nothing here asks a file's server, which may be what hangs.
#pragma once

#include "common/memory.h"
#include "common/text.h"
#include "gather/descriptors/mounts.h"

struct descriptor {
    pid_t pid;
    int number;
    char *target; // a path, "pipe:[812]", "socket:[813]" or "anon_inode:[eventfd]"
};
typedef ARRAY(struct descriptor) descriptor_list;

// Appends those of a process.
void descriptors_list(pid_t pid, descriptor_list *list);
void descriptors_release(descriptor_list *list);

// Where a link in /proc/PID leads, such as "fd/3" or "cwd", or NULL. The caller frees it.
char *proc_link(pid_t pid, const char *name);
// The inode in a target "socket:[813]", or 0.
uint64_t descriptor_socket(const char *target);

// flock's locks and OFD locks belong to an open file, and POSIX locks to a process.
enum lock_style { LOCK_STYLE_FLOCK, LOCK_STYLE_POSIX, LOCK_STYLE_OFD };

// A line of /proc/locks or of an fdinfo file.
struct kernel_lock {
    enum lock_style style;
    bool exclusive;
    pid_t pid; // that took it; not positive if that is unknown
    dev_t device;
    uint64_t inode, first, last; // INT64_MAX for the end of the file
};
typedef ARRAY(struct kernel_lock) kernel_lock_list;
// Appends the locks that are held, from the text of either file.
void kernel_locks_parse(const char *text, kernel_lock_list *locks);

// What an fdinfo file says.
struct descriptor_info {
    char *text;
    bool reads, writes;
    uint64_t position, mount_id;
    kernel_lock_list locks;
};
// All is 0 if it cannot be read. The caller releases it.
struct descriptor_info descriptor_info_read(pid_t pid, int number);
void descriptor_info_release(struct descriptor_info *info);
#define AUTO_DESCRIPTOR_INFO AUTO(descriptor_info_release) struct descriptor_info

// What this host already knows of an open file.
struct open_file {
    struct mount mount; // its type is empty for pipes and sockets
    mode_t type;        // S_IFREG and so on, or 0
    uint64_t inode, size;
};
struct open_file open_file_of(pid_t pid, int number);
// The same for an absolute path as the process sees it. Where the kernel has not cached the whole
// path, there is only the mount of the part that it has; before Linux 5.12, nothing.
struct open_file open_file_at(pid_t pid, const char *path);
