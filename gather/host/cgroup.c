#include "gather/host/cgroup.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/proc.h"
#include "tree-merge/model/intern.h"

#define MOUNT_POINT "/sys/fs/cgroup"
#define KILLS_LABEL "\noom_kill "
// Version 1 writes "no limit" as a number near 2^63.
#define HIGHEST_LIMIT (1ULL << 62)

enum { FILE_BYTE_LIMIT = 16 << 10 };

static const struct {
    const char *hierarchy; // its folder in the mount point
    const char *kills_file, *limit_file, *usage_file;
    const char *cache_labels[2]; // in memory.stat, of what the kernel can take back
} versions[] = {
    [CGROUP_NONE] = {NULL, "vmstat"},
    [CGROUP_V1] = {"/memory",
                   "memory.oom_control",
                   "memory.limit_in_bytes",
                   "memory.usage_in_bytes",
                   {"\ntotal_active_file ", "\ntotal_inactive_file "}},
    [CGROUP_V2] = {"",
                   "memory.events",
                   "memory.max",
                   "memory.current",
                   {"\nactive_file ", "\ninactive_file "}},
};

static int open_in(const char *folder, const char *name, int access_mode) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    return open(path, access_mode | O_CLOEXEC);
}

static bool go_up(char *path) {
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

// A cgroup of version 2 may leave memory to one above it, and a container sees its own as the root.
static void take_nearest(struct cgroup *cgroup, enum cgroup_version version, const char *root,
                         char *path) {
    do {
        AUTO_FREE char *folder = text_format("%s%s%s", root, versions[version].hierarchy, path);
        AUTO_CLOSE int file = open_in(folder, versions[version].kills_file, O_RDONLY);
        if (file >= 0) {
            cgroup->version = version;
            cgroup->path = intern(folder);
            return;
        }
    } while (go_up(path));
}

static enum cgroup_version version_with_memory(char *controllers) {
    if (!*controllers)
        return CGROUP_V2;
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "memory") == 0)
            return CGROUP_V1;
    return CGROUP_NONE;
}

// Each line is "NUMBER:CONTROLLERS:PATH".
struct cgroup cgroup_parse(const char *membership, const char *root) {
    struct cgroup cgroup = {CGROUP_NONE, "/proc", false};
    AUTO_FREE char *lines = text_copy(membership);
    for (char *rest = lines, *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        if (!path || *path != '/')
            continue;
        cgroup.is_in_step |= strstr(path, "slurm") && strstr(path, "/step_");
        enum cgroup_version version = version_with_memory(controllers);
        if (version != CGROUP_NONE && cgroup.version != CGROUP_V1)
            take_nearest(&cgroup, version, root, path);
    }
    return cgroup;
}

struct cgroup cgroup_of_process(pid_t pid) {
    char text[FILE_BYTE_LIMIT];
    bool is_read = file_peek(proc_path(pid, "cgroup").text, text, sizeof text) > 0;
    return cgroup_parse(is_read ? text : "", MOUNT_POINT);
}

static uint64_t read_number_after(int file, const char *label) {
    char text[FILE_BYTE_LIMIT];
    size_t length = 0;
    for (ssize_t more;
         (more = pread(file, text + length, sizeof text - 1 - length, (off_t)length)) > 0;)
        length += more;
    text[length] = '\0';
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint64_t read_number_in(const char *folder, const char *name, const char *label) {
    AUTO_CLOSE int file = open_in(folder, name, O_RDONLY);
    return read_number_after(file, label);
}

uint64_t cgroup_oom_kills(const struct cgroup *cgroup) {
    return read_number_in(cgroup->path, versions[cgroup->version].kills_file, KILLS_LABEL);
}

uint64_t cgroup_memory_limit(const struct cgroup *cgroup) {
    if (cgroup->version == CGROUP_NONE)
        return 0;
    AUTO_FREE char *folder = text_copy(cgroup->path);
    uint64_t lowest = HIGHEST_LIMIT;
    do {
        uint64_t limit = read_number_in(folder, versions[cgroup->version].limit_file, "");
        lowest = limit ? MIN(lowest, limit) : lowest;
    } while (go_up(folder));
    return lowest < HIGHEST_LIMIT ? lowest : 0;
}

static uint64_t room_in(const char *folder, enum cgroup_version version) {
    uint64_t limit = read_number_in(folder, versions[version].limit_file, "");
    if (!limit || limit >= HIGHEST_LIMIT)
        return UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(versions[version].cache_labels); i++)
        limit += read_number_in(folder, "memory.stat", versions[version].cache_labels[i]);
    uint64_t used = read_number_in(folder, versions[version].usage_file, "");
    return limit - MIN(limit, used);
}

uint64_t cgroup_memory_room(const struct cgroup *cgroup) {
    uint64_t room = read_number_in("/proc", "meminfo", "\nMemAvailable:") << 10 ?: UINT64_MAX;
    if (cgroup->version == CGROUP_NONE)
        return room;
    AUTO_FREE char *folder = text_copy(cgroup->path);
    do {
        uint64_t here = room_in(folder, cgroup->version);
        room = MIN(room, here);
    } while (go_up(folder));
    return room;
}

static int subscribe_v1(const struct cgroup *cgroup) {
    AUTO_CLOSE int subject = open_in(cgroup->path, versions[CGROUP_V1].kills_file, O_RDONLY);
    AUTO_CLOSE int control = open_in(cgroup->path, "cgroup.event_control", O_WRONLY);
    int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct short_string order = short_format("%d %d", event, subject);
    if (!file_write_all(control, order.text, strlen(order.text)))
        descriptor_release(&event);
    return event;
}

struct oom_watch cgroup_watch_oom(const struct cgroup *cgroup) {
    if (cgroup->version != CGROUP_V2)
        return (struct oom_watch){
            .event = {cgroup->version == CGROUP_V1 ? subscribe_v1(cgroup) : -1, POLLIN, 0}};
    int file = open_in(cgroup->path, versions[CGROUP_V2].kills_file, O_RDONLY);
    return (struct oom_watch){{file, POLLPRI, 0}, read_number_after(file, KILLS_LABEL)};
}

// Version 2 gives notice of any change in the file, until it is read again. So it does, for good,
// of a cgroup that has been removed.
bool cgroup_take_oom(const struct cgroup *cgroup, struct oom_watch *watch) {
    eventfd_t count;
    if (watch->event.fd < 0 || poll(&watch->event, 1, 0) <= 0)
        return false;
    if (cgroup->version == CGROUP_V1)
        return eventfd_read(watch->event.fd, &count) == 0;
    uint64_t before = watch->kills;
    watch->kills = read_number_after(watch->event.fd, KILLS_LABEL);
    if (pread(watch->event.fd, &count, 1, 0) < 0)
        descriptor_release(&watch->event.fd);
    return watch->kills > before;
}
