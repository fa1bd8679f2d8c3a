#include "gather/protocol/job_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/futex.h"
#include "common/log.h"
#include "tree-merge/json/json.h"

// The kernel takes file times from a clock that ticks at least this often.
#define FILE_TIME_TICK (10 * MILLISECOND)

// One access, which runs on another thread. It owns all that it uses, since it may outlive its
// caller's patience.
struct access {
    bool (*act)(struct access *access);
    char *folder, *name;
    enum file_mode mode;
    struct buffer value;
    number_list numbers;
    nanos time, patience;
    int descriptor; // or -1
    enum lock_state lock;
    uint32_t locked_from;
    bool succeeded;
    int cause; // errno
};

// The thread that makes the accesses. Starting one for each would be much of an idle agent's work.
static struct {
    pid_t owner;           // a forked child has no such thread
    _Atomic uint32_t busy; // a futex
    struct access *access;
    bool is_overdue; // that access was given up on
    // It has not come back either. Children see this too, and need not find it out for themselves.
    _Atomic bool *is_stuck;
} accessor;

static void access_release(struct access **access) {
    if (!*access)
        return;
    free((*access)->folder);
    free((*access)->name);
    free((*access)->numbers.items);
    buffer_release(&(*access)->value);
    descriptor_release(&(*access)->descriptor);
    memory_release(access);
}
#define AUTO_ACCESS AUTO(access_release) struct access

static struct access *access_create(bool (*act)(struct access *), const struct job_dir *dir,
                                    const char *name) {
    struct access *access = NEW(struct access, 1);
    *access = (struct access){.act = act,
                              .folder = text_copy(dir->path),
                              .name = text_copy(name),
                              .patience = JOB_DIR_PATIENCE,
                              .descriptor = -1};
    return access;
}

static void access_act(struct access *access) {
    access->succeeded = access->act(access);
    access->cause = errno;
}

static void *serve_accesses(void *unused) {
    for (;;) {
        while (!accessor.busy)
            futex_wait(&accessor.busy, false, INT64_MAX);
        access_act(accessor.access);
        futex_post(&accessor.busy, false);
        *accessor.is_stuck = false;
    }
    return NULL;
}

static bool start_accessor(void) {
    pthread_t thread;
    if (accessor.owner == getpid())
        return true;
    void *shared = mmap(NULL, sizeof *accessor.is_stuck, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    accessor.is_stuck = shared;
    accessor.busy = accessor.is_overdue = false;
    if (pthread_create(&thread, NULL, serve_accesses, NULL) != 0)
        return false;
    pthread_detach(thread);
    accessor.owner = getpid();
    return true;
}

bool job_dir_is_stalled(void) {
    if (accessor.owner != getpid())
        return accessor.is_stuck && *accessor.is_stuck;
    if (!accessor.is_overdue)
        return false;
    if (accessor.busy)
        return true;
    log_line("the state directory answers again");
    access_release(&accessor.access);
    accessor.is_overdue = false;
    return false;
}

// Takes the access away from the caller if it is given up on.
static bool hand_to_accessor(struct access **access) {
    nanos deadline = clock_now() + (*access)->patience;
    accessor.access = *access;
    futex_post(&accessor.busy, true);
    while (accessor.busy && clock_now() < deadline)
        futex_wait(&accessor.busy, true, deadline - clock_now());
    if (!accessor.busy)
        return true;
    log_line("%s does not answer; going on without it", (*access)->folder);
    accessor.is_overdue = true;
    *accessor.is_stuck = true;
    if (!accessor.busy) // it has come back just now
        *accessor.is_stuck = false;
    *access = NULL;
    return false;
}

static bool access_run(struct access **access) {
    bool is_stalled = job_dir_is_stalled();
    if (!is_stalled && !start_accessor()) {
        access_act(*access);
    } else if (is_stalled || !hand_to_accessor(access)) {
        errno = ETIMEDOUT;
        return false;
    }
    errno = (*access)->cause;
    return (*access)->succeeded;
}

static bool run_simply(bool (*act)(struct access *), const struct job_dir *dir, const char *name) {
    AUTO_ACCESS *access = access_create(act, dir, name);
    return access_run(&access);
}

void job_dir_init(struct job_dir *dir, const char *state_dir, const struct launch *launch) {
    dir->path = text_format("%s/%s-%016" PRIx64, state_dir, launch->id, launch->key);
}

void job_dir_release(struct job_dir *dir) {
    memory_release(&dir->path);
}

static bool parse_name(const char *name, uint64_t *key) {
    enum { KEY_DIGITS = 16 };
    const char *dash = strrchr(name, '-');
    if (!dash || strlen(dash + 1) != KEY_DIGITS ||
        strspn(dash + 1, "0123456789abcdef") != KEY_DIGITS)
        return false;
    *key = strtoull(dash + 1, NULL, 16);
    return true;
}

static bool list_names(struct access *access) {
    path_refresh(access->folder);
    DIR *entries = opendir(access->folder);
    if (!entries)
        return false;
    for (struct dirent *entry; (entry = readdir(entries));)
        buffer_format(&access->value, "%s/", entry->d_name);
    closedir(entries);
    return true;
}

found_dir_list job_dirs_find(const char *state_dir, nanos patience) {
    AUTO_ACCESS *access = access_create(list_names, &(struct job_dir){(char *)state_dir}, "");
    found_dir_list found = {0};
    uint64_t key;
    access->patience = patience;
    if (!access_run(&access))
        return found;
    for (char *rest = access->value.data, *name; (name = strsep(&rest, "/"));)
        if (parse_name(name, &key))
            *ARRAY_ADD(found) = (struct found_dir){{text_format("%s/%s", state_dir, name)}, key};
    return found;
}

void job_dirs_release(found_dir_list *list) {
    ARRAY_EACH (found, *list)
        job_dir_release(&found->dir);
    free(list->items);
}

// Opening the folder also makes an NFS client forget which names it has found absent in it.
static int open_folder(const struct access *access) {
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
        folder = open(access->folder, flags);
    if (folder < 0 && errno == ENOENT) {
        path_refresh(access->folder);
        folder = open(access->folder, flags);
    }
    struct stat status;
    if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
                        status.st_mode & (S_IWGRP | S_IWOTH))) {
        descriptor_release(&folder);
        errno = EACCES;
    }
    return folder;
}

static bool find_folder(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    return folder >= 0;
}

bool job_dir_exists(const struct job_dir *dir) {
    return run_simply(find_folder, dir, "");
}

static bool make_folder(struct access *access) {
    return directory_make(access->folder, NULL) && find_folder(access);
}

bool job_dir_create(const struct job_dir *dir) {
    return run_simply(make_folder, dir, "");
}

static bool remove_folder(struct access *access) {
    directory_remove(access->folder);
    return true;
}

void job_dir_remove(const struct job_dir *dir) {
    run_simply(remove_folder, dir, "");
}

static bool write_file(struct access *access) {
    AUTO_FREE char *path = text_format("%s/%s", access->folder, access->name);
    return find_folder(access) &&
           file_publish(path, access->value.data, access->value.size, access->mode, NULL);
}

bool job_dir_put(const struct job_dir *dir, const char *name, const struct buffer *value,
                 enum file_mode mode) {
    AUTO_ACCESS *access = access_create(write_file, dir, name);
    access->mode = mode;
    buffer_append(&access->value, value->data, value->size);
    return access_run(&access);
}

static bool read_file(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    AUTO_CLOSE int file = folder < 0 ? -1 : openat(folder, access->name, O_RDONLY | O_CLOEXEC);
    return file >= 0 && file_read_descriptor(file, REPORT_BYTE_LIMIT, &access->value);
}

static bool find_file(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    return folder >= 0 && faccessat(folder, access->name, F_OK, 0) == 0;
}

bool job_dir_get(const struct job_dir *dir, const char *name, struct buffer *value) {
    AUTO_ACCESS *access = access_create(value ? read_file : find_file, dir, name);
    bool found = access_run(&access);
    if (found && value)
        buffer_append(value, access->value.data, access->value.size);
    return found;
}

static bool delete_file(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    return folder >= 0 && unlinkat(folder, access->name, 0) == 0;
}

void job_dir_delete(const struct job_dir *dir, const char *name) {
    run_simply(delete_file, dir, name);
}

static bool touch_file(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    AUTO_CLOSE int file =
        openat(folder, access->name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return file >= 0;
}

void job_dir_touch(const struct job_dir *dir, const char *name) {
    run_simply(touch_file, dir, name);
}

static int take_descriptor(struct access *access) {
    int descriptor = access->descriptor;
    access->descriptor = -1;
    return descriptor;
}

// The lock is the open file's, not the process's: for those, the kernel would take hosts that wait
// for one another in a ring for a deadlock. Taking it also sends the contents to an NFS server.
static bool write_locked_file(struct access *access) {
    AUTO_FREE char *draft = text_format("%s/.%s.XXXXXX", access->folder, access->name);
    AUTO_FREE char *path = text_format("%s/%s", access->folder, access->name);
    if (!find_folder(access) || (access->descriptor = mkostemp(draft, O_CLOEXEC)) < 0)
        return false;
    if (file_write_all(access->descriptor, access->value.data, access->value.size) &&
        fcntl(access->descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
        rename(draft, path) == 0)
        return true;
    descriptor_release(&access->descriptor);
    unlink(draft);
    return false;
}

int job_dir_put_locked(const struct job_dir *dir, const char *name, const struct buffer *value) {
    AUTO_ACCESS *access = access_create(write_locked_file, dir, name);
    buffer_append(&access->value, value->data, value->size);
    return access_run(&access) ? take_descriptor(access) : -1;
}

static bool test_lock(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    struct flock lock = {.l_type = F_RDLCK};
    access->descriptor = openat(folder, access->name, O_RDONLY | O_CLOEXEC);
    if (fcntl(access->descriptor, F_OFD_GETLK, &lock) == 0)
        access->lock = lock.l_type == F_UNLCK ? LOCK_FREE : LOCK_HELD;
    if (access->lock != LOCK_HELD)
        descriptor_release(&access->descriptor);
    return true;
}

enum lock_state job_dir_find_lock(const struct job_dir *dir, const char *name, int *descriptor) {
    AUTO_ACCESS *access = access_create(test_lock, dir, name);
    if (!access_run(&access))
        return LOCK_UNKNOWN;
    if (descriptor)
        *descriptor = take_descriptor(access);
    return access->lock;
}

static bool unlock_bytes(struct access *access) {
    struct flock bytes = {.l_type = F_UNLCK, .l_len = access->locked_from};
    AUTO_CLOSE int file = take_descriptor(access);
    return fcntl(file, F_OFD_SETLK, &bytes) == 0;
}

bool job_dir_unlock(const struct job_dir *dir, int descriptor, uint32_t end) {
    if (job_dir_is_stalled())
        return false;
    AUTO_ACCESS *access = access_create(unlock_bytes, dir, "");
    access->descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    access->locked_from = end;
    return access_run(&access);
}

static bool close_file(struct access *access) {
    descriptor_release(&access->descriptor);
    return true;
}

void job_dir_close(int *descriptor) {
    if (!job_dir_is_stalled()) {
        AUTO_ACCESS *access = access_create(close_file, &(struct job_dir){"the directory"}, "");
        access->descriptor = *descriptor;
        access_run(&access);
    }
    *descriptor = -1;
}

static bool find_nfs(struct access *access) {
    struct statfs system;
    return statfs(access->folder, &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

bool job_dir_is_on_nfs(const struct job_dir *dir) {
    return run_simply(find_nfs, dir, "");
}

static nanos time_written(const struct stat *status) {
    return status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
}

// Opening a file makes an NFS client ask the server for its times.
static bool read_time(struct access *access) {
    AUTO_CLOSE int folder = open_folder(access);
    AUTO_CLOSE int file = folder < 0 ? -1 : openat(folder, access->name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return false;
    access->time = time_written(&status);
    return true;
}

// The server has read its clock at some moment during the call.
static bool read_clock_offset(struct access *access) {
    AUTO_FREE char *path = text_format("%s/.clock.XXXXXX", access->folder);
    nanos before = clock_wall();
    int file = mkostemp(path, O_CLOEXEC);
    nanos after = clock_wall();
    if (file < 0)
        return false;
    struct stat status;
    bool known = fstat(file, &status) == 0;
    close(file); // first, or NFS would keep the file under another name
    unlink(path);
    if (!known)
        return false;
    nanos time = time_written(&status), tick = status.st_mtim.tv_nsec ? FILE_TIME_TICK : SECOND;
    bool agrees = time >= before - tick && time <= after;
    access->time = agrees ? 0 : time - (before + (after - before) / 2);
    return true;
}

static bool run_for_time(bool (*act)(struct access *), const struct job_dir *dir, const char *name,
                         nanos *time) {
    AUTO_ACCESS *access = access_create(act, dir, name);
    if (!access_run(&access))
        return false;
    *time = access->time;
    return true;
}

bool job_dir_written_at(const struct job_dir *dir, const char *name, nanos *time) {
    return run_for_time(read_time, dir, name, time);
}

bool job_dir_clock_offset(const struct job_dir *dir, nanos *offset) {
    return run_for_time(read_clock_offset, dir, "", offset);
}

bool job_dir_age(const struct job_dir *dir, const char *name, nanos *age) {
    nanos written, offset;
    if (!job_dir_written_at(dir, name, &written) || !job_dir_clock_offset(dir, &offset))
        return false;
    *age = clock_wall() + offset - written;
    return true;
}

static bool list_numbers(struct access *access) {
    DIR *entries = opendir(access->folder);
    if (!entries)
        return false;
    uint64_t number;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (text_starts(entry->d_name, access->name) &&
            text_number(entry->d_name + strlen(access->name), UINT32_MAX, &number))
            *ARRAY_ADD(access->numbers) = number;
    closedir(entries);
    return true;
}

number_list job_dir_numbers(const struct job_dir *dir, const char *prefix) {
    AUTO_ACCESS *access = access_create(list_numbers, dir, prefix);
    if (!access_run(&access))
        return (number_list){0};
    return (number_list){TAKE(access->numbers.items), access->numbers.count};
}
