// What a blocked read, write, open, poll or connect is on, and who has the other end.
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/proc.h"
#include "gather/descriptors/sockets.h"
#include "gather/waits/observe.h"
#include "tree-merge/model/intern.h"

enum { POLLED_LIMIT = 64 };

// What a call's first arguments are.
enum operands {
    A_DESCRIPTOR,
    A_PATH,
    DIRECTORY_AND_PATH,
    SOCKET_AND_ADDRESS,
    POLL_ARRAY,
    SELECT_SETS,
    EPOLL_INSTANCE
};

static const struct io_call {
    long number;
    enum os_wait_kind kind;
    enum operands operands;
} io_calls[] = {
    {SYS_read, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_readv, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_pread64, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_preadv, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_recvfrom, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_recvmsg, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_recvmmsg, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_getdents64, OS_WAIT_READ, A_DESCRIPTOR},
    {SYS_write, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_writev, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_pwrite64, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_pwritev, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_sendto, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_sendmsg, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_sendfile, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_fsync, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_fdatasync, OS_WAIT_WRITE, A_DESCRIPTOR},
    {SYS_accept, OS_WAIT_ACCEPT, A_DESCRIPTOR},
    {SYS_accept4, OS_WAIT_ACCEPT, A_DESCRIPTOR},
    {SYS_connect, OS_WAIT_CONNECT, SOCKET_AND_ADDRESS},
    {SYS_openat, OS_WAIT_OPEN, DIRECTORY_AND_PATH},
    {SYS_ppoll, OS_WAIT_POLL, POLL_ARRAY},
    {SYS_pselect6, OS_WAIT_POLL, SELECT_SETS},
    {SYS_epoll_pwait, OS_WAIT_POLL, EPOLL_INSTANCE},
    {SYS_fstat, OS_WAIT_FILE, A_DESCRIPTOR},
    {SYS_ftruncate, OS_WAIT_FILE, A_DESCRIPTOR},
    {SYS_fallocate, OS_WAIT_FILE, A_DESCRIPTOR},
    {SYS_lseek, OS_WAIT_FILE, A_DESCRIPTOR},
    {SYS_newfstatat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_statx, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_faccessat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_mkdirat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_unlinkat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_readlinkat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_renameat, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_renameat2, OS_WAIT_FILE, DIRECTORY_AND_PATH},
    {SYS_chdir, OS_WAIT_FILE, A_PATH},
    {SYS_statfs, OS_WAIT_FILE, A_PATH},
#ifdef SYS_open // newer processors have none of these
    {SYS_open, OS_WAIT_OPEN, A_PATH},
    {SYS_creat, OS_WAIT_OPEN, A_PATH},
    {SYS_poll, OS_WAIT_POLL, POLL_ARRAY},
    {SYS_select, OS_WAIT_POLL, SELECT_SETS},
    {SYS_epoll_wait, OS_WAIT_POLL, EPOLL_INSTANCE},
    {SYS_stat, OS_WAIT_FILE, A_PATH},
    {SYS_lstat, OS_WAIT_FILE, A_PATH},
    {SYS_access, OS_WAIT_FILE, A_PATH},
    {SYS_mkdir, OS_WAIT_FILE, A_PATH},
    {SYS_rmdir, OS_WAIT_FILE, A_PATH},
    {SYS_unlink, OS_WAIT_FILE, A_PATH},
    {SYS_rename, OS_WAIT_FILE, A_PATH},
    {SYS_readlink, OS_WAIT_FILE, A_PATH},
#endif
};

static const struct io_call *find_call(struct task task) {
    long number = task_system_call(task);
    for (const struct io_call *call = io_calls; call < io_calls + COUNT_OF(io_calls); call++)
        if (call->number == number)
            return call;
    return NULL;
}

static char *target_of(struct task task, int number) {
    return proc_link(task_tid(task), short_format("fd/%d", number).text);
}

static bool is_file_path(const char *target) {
    return target && target[0] == '/' && !text_starts(target, "/dev/");
}

static bool is_on_file(struct task task, const struct io_call *call) {
    if (call->operands != A_DESCRIPTOR)
        return call->operands == A_PATH || call->operands == DIRECTORY_AND_PATH;
    AUTO_FREE char *target = target_of(task, (int)task_argument(task, 0));
    return is_file_path(target);
}

struct polled {
    int number;
    bool writes;
};
typedef ARRAY(struct polled) polled_list;

static void list_poll_array(struct task task, polled_list *list) {
    struct pollfd entries[POLLED_LIMIT];
    size_t count = MIN(task_argument(task, 1), POLLED_LIMIT);
    if (!task_read(task, task_argument(task, 0), entries, count * sizeof *entries))
        return;
    for (size_t i = 0; i < count; i++)
        if (entries[i].fd >= 0)
            *ARRAY_ADD(*list) = (struct polled){entries[i].fd, !(entries[i].events & POLLIN)};
}

static void list_select_set(struct task task, bool writes, polled_list *list) {
    fd_set set;
    FD_ZERO(&set);
    int count = MIN((int)task_argument(task, 0), FD_SETSIZE);
    if (count <= 0 ||
        !task_read(task, task_argument(task, 1 + writes), &set, (count + CHAR_BIT - 1) / CHAR_BIT))
        return;
    for (int number = 0; number < count && list->count < POLLED_LIMIT; number++)
        if (FD_ISSET(number, &set))
            *ARRAY_ADD(*list) = (struct polled){number, writes};
}

// "tfd:        5 events:       19 data: ..."
static void list_epoll_instance(struct task task, polled_list *list) {
    AUTO_DESCRIPTOR_INFO info = descriptor_info_read(task_tid(task), (int)task_argument(task, 0));
    for (char *at = info.text; list->count < POLLED_LIMIT && (at = strstr(at, "\ntfd:"));) {
        int number = (int)strtol(at + strlen("\ntfd:"), &at, 10);
        unsigned long events =
            text_starts(at, " events:") ? strtoul(at + strlen(" events:"), NULL, 16) : 0;
        *ARRAY_ADD(*list) = (struct polled){number, !(events & POLLIN)};
    }
}

static polled_list list_polled(struct task task, const struct io_call *call) {
    polled_list list = {0};
    if (call->operands == POLL_ARRAY) {
        list_poll_array(task, &list);
    } else if (call->operands == EPOLL_INSTANCE) {
        list_epoll_instance(task, &list);
    } else {
        list_select_set(task, false, &list);
        list_select_set(task, true, &list);
    }
    return list;
}

// A poll of nothing is a way to sleep.
enum os_wait_kind io_wait_kind(struct task task) {
    const struct io_call *call = find_call(task);
    if (!call || (task.thread->signature.in_mpi && !is_on_file(task, call)))
        return OS_WAIT_NONE;
    bool polls_nothing = (call->operands == POLL_ARRAY && !task_argument(task, 1)) ||
                         (call->operands == SELECT_SETS && !(int)task_argument(task, 0));
    return polls_nothing ? OS_WAIT_NONE : call->kind;
}

static void find_other_ends(struct scene *scene, const char *target, bool needs_reader,
                            pid_list *processes) {
    const struct descriptor *end, *each = scene_descriptors(scene, target, &end);
    for (; each != end; each++) {
        AUTO_DESCRIPTOR_INFO info = descriptor_info_read(each->pid, each->number);
        if ((needs_reader ? info.reads : info.writes) && !pid_list_has(processes, each->pid))
            *ARRAY_ADD(*processes) = each->pid;
    }
}

static void observe_socket(struct scene *scene, struct task task, uint64_t inode,
                           struct observed_wait *wait) {
    struct socket_ends ends = socket_ends_find(task_tid(task), inode);
    wait->step.medium = MEDIUM_SOCKET;
    wait->step.name = intern(wait->step.kind == OS_WAIT_ACCEPT ? ends.own.text : ends.peer.text);
    if (ends.peer_inode)
        find_other_ends(scene,
                        short_format("socket:[%llu]", (unsigned long long)ends.peer_inode).text,
                        true, &wait->processes);
}

static void describe_file(const char *path, const struct open_file *file, struct os_step *step) {
    bool is_terminal = text_among(path, "/dev/pts/* /dev/tty* /dev/console /dev/ptmx");
    step->name = intern(path);
    step->medium = is_terminal                                  ? MEDIUM_TERMINAL
                   : S_ISFIFO(file->type)                       ? MEDIUM_FIFO
                   : S_ISCHR(file->type) || S_ISBLK(file->type) ? MEDIUM_DEVICE
                                                                : MEDIUM_FILE;
    if (step->medium == MEDIUM_FILE)
        step->file_system = intern(file->mount.type);
}

// Only a pipe is sure to need its other end: anyone may open a FIFO, and a socket may time out.
static void observe_descriptor(struct scene *scene, struct task task, struct polled descriptor,
                               struct observed_wait *wait) {
    static const char *const streams[] = {"standard input", "standard output", "standard error"};
    struct os_step *step = &wait->step;
    AUTO_FREE char *target = target_of(task, descriptor.number);
    if (!target)
        return;
    if ((size_t)descriptor.number < COUNT_OF(streams))
        step->stream = intern(streams[descriptor.number]);
    if (descriptor_socket(target)) {
        observe_socket(scene, task, descriptor_socket(target), wait);
    } else if (text_starts(target, "pipe:")) {
        step->medium = MEDIUM_PIPE;
    } else if (target[0] == '/') {
        struct open_file file = open_file_of(task_tid(task), descriptor.number);
        describe_file(target, &file, step);
    } else {
        step->medium = MEDIUM_OTHER;
        step->name = intern(target);
    }
    if (step->medium == MEDIUM_PIPE || step->medium == MEDIUM_FIFO)
        find_other_ends(scene, target, descriptor.writes, &wait->processes);
    bool is_sure = step->medium == MEDIUM_PIPE && wait->processes.count == 1 && !step->has_more;
    step->link = is_sure ? LINK_KNOWN : LINK_ONE_OF;
}

// It is a pointer to a time, or else milliseconds that are negative for none.
static bool has_timeout(struct task task, const struct io_call *call) {
    if (call->operands == SELECT_SETS)
        return task_argument(task, 4);
    if (call->operands == EPOLL_INSTANCE)
        return (int)task_argument(task, 3) >= 0;
    return call->number == SYS_ppoll ? task_argument(task, 2) != 0
                                     : (int)task_argument(task, 2) >= 0;
}

// An event loop also has descriptors that only wake it, which say least.
static void observe_poll(struct scene *scene, struct task task, const struct io_call *call,
                         struct observed_wait *wait) {
    polled_list list = list_polled(task, call);
    wait->step.timed |= has_timeout(task, call);
    wait->step.has_more = list.count > 1;
    const struct os_step blank = wait->step;
    ARRAY_EACH (polled, list) {
        observed_wait_release(wait);
        wait->step = blank;
        observe_descriptor(scene, task, *polled, wait);
        bool is_own = wait->processes.count == 1 && wait->processes.items[0] == task_pid(task);
        if (wait->step.medium != MEDIUM_OTHER && !is_own)
            break;
    }
    free(list.items);
}

static void observe_path(struct scene *scene, struct task task, int directory, uint64_t address,
                         struct observed_wait *wait) {
    char given[PATH_MAX] = "";
    address_space_read(&task.process->space, address, given, sizeof given - 1);
    if (!given[0] && directory != AT_FDCWD) {
        observe_descriptor(scene, task, (struct polled){directory, false}, wait);
        return;
    }
    AUTO_FREE char *base = given[0] == '/'         ? NULL
                           : directory == AT_FDCWD ? proc_link(task_tid(task), "cwd")
                                                   : target_of(task, directory);
    AUTO_FREE char *path = base ? text_format("%s/%s", base, given) : text_copy(given);
    struct open_file file =
        path[0] == '/' ? open_file_at(task_tid(task), path) : (struct open_file){0};
    describe_file(path, &file, &wait->step);
}

static void observe_connect(struct task task, struct observed_wait *wait) {
    struct sockaddr_storage address;
    size_t size = MIN((socklen_t)task_argument(task, 2), sizeof address);
    wait->step.medium = MEDIUM_SOCKET;
    if (task_read(task, task_argument(task, 1), &address, size))
        wait->step.name = intern(socket_address_phrase(&address, size).text);
}

void io_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait) {
    const struct io_call *call = find_call(task);
    int first = (int)task_argument(task, 0);
    wait->step.timed = task_may_get_alarm(task);
    switch (call->operands) {
    case A_DESCRIPTOR:
        observe_descriptor(scene, task, (struct polled){first, call->kind == OS_WAIT_WRITE}, wait);
        break;
    case A_PATH:
        observe_path(scene, task, AT_FDCWD, task_argument(task, 0), wait);
        break;
    case DIRECTORY_AND_PATH:
        observe_path(scene, task, first, task_argument(task, 1), wait);
        break;
    case SOCKET_AND_ADDRESS:
        observe_connect(task, wait);
        break;
    default:
        observe_poll(scene, task, call, wait);
    }
}
