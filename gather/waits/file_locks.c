// flock's and fcntl's locks: those that a thread waits for, and those that a rank holds.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/inspect/parallel.h"
#include "gather/waits/closure.h"
#include "gather/waits/observe.h"
#include "tree-merge/model/intern.h"

enum { HELD_LIMIT = 256, LOCK_TABLE_LIMIT = 16 << 20 };

// The kernel's numbers, whatever the size of off_t.
enum { POSIX_WAIT = 7, OFD_WAIT = 38 };

enum os_wait_kind file_lock_wait_kind(struct task task) {
    long call = task_system_call(task);
    int command = (int)task_argument(task, 1);
    return call == SYS_flock ||
                   (call == SYS_fcntl && (command == POSIX_WAIT || command == OFD_WAIT))
               ? OS_WAIT_FILE_LOCK
               : OS_WAIT_NONE;
}

static enum lock_reach reach_of(const struct mount *mount, enum lock_style style) {
    return style == LOCK_STYLE_FLOCK ? mount->flock_reach : mount->fcntl_reach;
}

static uint64_t hash_text(const char *text) {
    return text_hash(text, strlen(text));
}

// Containers of one kernel have several host names, but share its locks.
static uint64_t kernel_id(void) {
    char id[64];
    return file_peek("/proc/sys/kernel/random/boot_id", id, sizeof id) > 0
               ? hash_text(id)
               : hash_text(proc_host_name());
}

// Hosts agree on a shared file's inode, but not on its device or where that is mounted. So its
// name tells it from the same inode of another server.
static uint64_t lock_file_id(const struct open_file *file, const char *path,
                             enum lock_style style) {
    const struct mount *mount = &file->mount;
    uint64_t place = reach_of(mount, style) == LOCKS_OF_HOST ? hash_mix(kernel_id(), mount->device)
                                                             : hash_text(text_basename(path));
    bool is_flock = style == LOCK_STYLE_FLOCK && !mount->flock_is_fcntl;
    return file->inode ? hash_mix(hash_mix(place, file->inode), is_flock) | 1 : 0;
}

static struct file_lock lock_of(const struct open_file *file, const char *path,
                                const struct kernel_lock *lock) {
    return (struct file_lock){lock_file_id(file, path, lock->style), lock->first, lock->last,
                              lock->exclusive};
}

// A child inherits the descriptor, and with it all but POSIX locks.
static bool is_shared_with_child(const struct descriptor *descriptor) {
    pid_list children = process_children(descriptor->pid);
    descriptor_list inherited = {0};
    bool is_shared = false;
    ARRAY_EACH (child, children)
        descriptors_list(*child, &inherited);
    ARRAY_EACH (each, inherited)
        is_shared |= strcmp(each->target, descriptor->target) == 0;
    descriptors_release(&inherited);
    free(children.items);
    return is_shared;
}

static void add_held(struct report *report, struct rank_capture *rank,
                     const struct descriptor *descriptor, size_t limit) {
    AUTO_DESCRIPTOR_INFO info = descriptor_info_read(descriptor->pid, descriptor->number);
    if (!info.locks.count)
        return;
    struct open_file file = open_file_of(descriptor->pid, descriptor->number);
    bool has_second_actor = process_count_actors(rank) > 1;
    bool is_shared = is_shared_with_child(descriptor);
    for (size_t i = 0; i < info.locks.count && report->held_locks.count < limit; i++) {
        const struct kernel_lock *lock = &info.locks.items[i];
        *ARRAY_ADD(report->held_locks) = (struct held_lock){
            .ranks = rankset_range(rank->target.rank, rank->target.rank + 1),
            .lock = lock_of(&file, descriptor->target, lock),
            .path = intern(descriptor->target),
            .releasable = has_second_actor || (is_shared && lock->style != LOCK_STYLE_POSIX),
            .may_be_local = reach_of(&file.mount, lock->style) == LOCKS_MAYBE_OF_ALL,
        };
    }
}

struct holder {
    struct rank_capture *rank;
    descriptor_list locked;
};

static void find_locked(void *item) {
    struct holder *holder = item;
    descriptor_list all = {0};
    if (holder->rank->threads.count)
        descriptors_list(holder->rank->target.pid, &all);
    ARRAY_EACH (descriptor, all) {
        if (descriptor->target[0] != '/' || holder->locked.count == HELD_LIMIT)
            continue;
        AUTO_DESCRIPTOR_INFO info = descriptor_info_read(descriptor->pid, descriptor->number);
        if (info.locks.count)
            *ARRAY_ADD(holder->locked) =
                (struct descriptor){descriptor->pid, descriptor->number, TAKE(descriptor->target)};
    }
    descriptors_release(&all);
}

void file_locks_add_held(struct report *report, struct rank_capture *ranks, size_t count) {
    AUTO_FREE struct holder *holders = NEW(struct holder, count);
    for (size_t i = 0; i < count; i++)
        holders[i].rank = &ranks[i];
    parallel_each(holders, count, sizeof *holders, find_locked);
    for (struct holder *holder = holders; holder < holders + count; holder++) {
        size_t limit = report->held_locks.count + HELD_LIMIT;
        ARRAY_EACH (descriptor, holder->locked)
            add_held(report, holder->rank, descriptor, limit);
        descriptors_release(&holder->locked);
    }
}

// A lock that a thread waits for.
struct lock_request {
    struct descriptor descriptor;
    struct open_file file;
    enum lock_style style;
    struct file_lock lock;
};

// The kernel has accepted the range, so it does not overflow unless the memory has changed since.
static bool read_range(struct task task, struct lock_request *request) {
    struct flock range;
    if (!task_read(task, task_argument(task, 2), &range, sizeof range))
        return false;
    AUTO_DESCRIPTOR_INFO info = descriptor_info_read(task_pid(task), request->descriptor.number);
    uint64_t start = (uint64_t)range.l_start + (range.l_whence == SEEK_CUR   ? info.position
                                                : range.l_whence == SEEK_END ? request->file.size
                                                                             : 0);
    struct file_lock *lock = &request->lock;
    lock->exclusive = range.l_type == F_WRLCK;
    lock->first = start + MIN(range.l_len, 0);
    lock->last = range.l_len ? start + MAX(range.l_len, 0) - 1 : LOCK_TO_END;
    return lock->first <= lock->last && lock->last <= LOCK_TO_END;
}

static bool read_request(struct task task, struct lock_request *request) {
    int operation = (int)task_argument(task, 1);
    request->file = open_file_of(task_pid(task), request->descriptor.number);
    request->style = task_system_call(task) == SYS_flock ? LOCK_STYLE_FLOCK
                     : operation == POSIX_WAIT           ? LOCK_STYLE_POSIX
                                                         : LOCK_STYLE_OFD;
    request->lock =
        (struct file_lock){lock_file_id(&request->file, request->descriptor.target, request->style),
                           0, LOCK_TO_END, operation & LOCK_EX};
    return request->lock.file && (request->style == LOCK_STYLE_FLOCK || read_range(task, request));
}

static bool conflicts(const struct lock_request *request, const struct kernel_lock *lock) {
    struct file_lock held = lock_of(&request->file, request->descriptor.target, lock);
    return lock->inode == request->file.inode && file_locks_conflict(&request->lock, &held);
}

// A request replaces the locks of its own owner. Those of its open file also show under every
// descriptor that was duplicated or inherited from it.
static bool is_own(const struct lock_request *request, const struct descriptor *holder,
                   const struct kernel_lock *lock, const kernel_lock_list *own_locks) {
    if (lock->style != request->style)
        return false;
    if (lock->style == LOCK_STYLE_POSIX)
        return holder->pid == request->descriptor.pid;
    ARRAY_EACH (own, *own_locks)
        if (own->style == lock->style && own->pid == lock->pid && own->first == lock->first &&
            own->last == lock->last)
            return true;
    return false;
}

static void find_open_holders(struct scene *scene, const struct lock_request *request,
                              pid_list *holders) {
    AUTO_DESCRIPTOR_INFO own =
        descriptor_info_read(request->descriptor.pid, request->descriptor.number);
    const struct descriptor *end,
        *each = scene_descriptors(scene, request->descriptor.target, &end);
    for (; each != end; each++) {
        AUTO_DESCRIPTOR_INFO info = descriptor_info_read(each->pid, each->number);
        ARRAY_EACH (lock, info.locks)
            if (conflicts(request, lock) && !is_own(request, each, lock, &own.locks) &&
                !pid_list_has(holders, each->pid) &&
                open_file_of(each->pid, each->number).mount.device == request->file.mount.device)
                *ARRAY_ADD(*holders) = each->pid;
    }
}

// For another user's process, or one that has the file by another path.
static void find_listed_holders(const struct lock_request *request, pid_list *holders) {
    AUTO(buffer_release) struct buffer text = {0};
    kernel_lock_list locks = {0};
    struct proc_stat stat;
    if (file_read("/proc/locks", LOCK_TABLE_LIMIT, &text, NULL) && text.size)
        kernel_locks_parse(text.data, &locks);
    ARRAY_EACH (lock, locks)
        if (lock->device == request->file.mount.device && conflicts(request, lock) &&
            lock->pid > 0 && lock->pid != request->descriptor.pid && proc_stat(lock->pid, &stat))
            *ARRAY_ADD(*holders) = lock->pid;
    free(locks.items);
}

void file_lock_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait) {
    int number = (int)task_argument(task, 0);
    AUTO_FREE char *path = proc_link(task_pid(task), short_format("fd/%d", number).text);
    struct lock_request request = {.descriptor = {task_pid(task), number, path}};
    wait->step.name = intern(path);
    wait->step.timed = task_may_get_alarm(task);
    if (!path || !read_request(task, &request))
        return;
    wait->step.medium = MEDIUM_FILE;
    wait->step.file_system = intern(request.file.mount.type);
    wait->step.lock = request.lock;
    find_open_holders(scene, &request, &wait->processes);
    if (!wait->processes.count && clock_now() < scene->deadline)
        find_listed_holders(&request, &wait->processes);
}
