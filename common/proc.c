#include "common/proc.h"

#include <dirent.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"

struct short_string proc_path(pid_t pid, const char *name) {
    return short_format("/proc/%d/%s", pid, name);
}

bool proc_stat(pid_t pid, struct proc_stat *stat) {
    return proc_thread_stat(pid, pid, stat);
}

bool proc_thread_stat(pid_t pid, pid_t tid, struct proc_stat *stat) {
    char text[1024];
    if (file_peek(short_format("/proc/%d/task/%d/stat", pid, tid).text, text, sizeof text) <= 0)
        return false;
    // The name may hold spaces and parentheses of its own.
    char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || strlen(close) < 4)
        return false;
    *stat = (struct proc_stat){.state = close[2]};
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    uint64_t fields[53] = {0}; // numbered as in proc(5)
    char *cursor = close + 3;
    for (size_t i = 4; i < COUNT_OF(fields) && *cursor == ' '; i++)
        for (cursor++; *cursor > ' '; cursor++) // none of those that are wanted is negative
            fields[i] = 10 * fields[i] + (*cursor - '0');
    stat->parent = (pid_t)fields[4];
    stat->threads = fields[20];
    stat->start = fields[22];
    stat->size = fields[23];
    stat->rss_pages = fields[24];
    stat->cpu = (unsigned)fields[39];
    stat->exit_status = (int)fields[52];
    return true;
}

bool proc_is_running(pid_t pid, uint64_t start) {
    struct proc_stat stat;
    return proc_stat(pid, &stat) && stat.start == start &&
           (!strchr("ZX", stat.state) || stat.threads > 1);
}

// PIDFD_GET_INFO, which the headers of most systems still lack.
static bool ask_exit_status(int pidfd, int *status) {
    enum { PIDFS_IOCTLS = 0xff, GET_INFO = 11, INFO_EXIT = 1 << 3 };
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t exit_status;
    } info = {.mask = INFO_EXIT};
    if (ioctl(pidfd, _IOWR(PIDFS_IOCTLS, GET_INFO, info), &info) != 0 || !(info.mask & INFO_EXIT))
        return false;
    *status = info.exit_status;
    return true;
}

// /proc shows a status of 0 also to those who may not see it.
bool proc_exit_status(pid_t pid, uint64_t start, int pidfd, int *status) {
    struct proc_stat zombie;
    if (!proc_stat(pid, &zombie) || zombie.start != start || !zombie.exit_status)
        return ask_exit_status(pidfd, status);
    *status = zombie.exit_status;
    return true;
}

nanos proc_start_time(uint64_t start) {
    return clock_wall() - clock_read(CLOCK_BOOTTIME) +
           (nanos)start * (SECOND / sysconf(_SC_CLK_TCK));
}

char **proc_strings(pid_t pid, const char *name) {
    AUTO(buffer_release) struct buffer text = {0};
    if (!file_read(proc_path(pid, name).text, 64 << 20, &text, NULL))
        return NULL;
    size_t count = 0;
    for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
        count++;
    char **strings = memory_new((count + 1) * sizeof(char *) + text.size + 1, 1);
    char *cursor = memcpy(strings + count + 1, text.data, text.size);
    for (size_t i = 0; i < count; i++, cursor += strlen(cursor) + 1)
        strings[i] = cursor;
    return strings;
}

const char *environment_get(char *const *environment, const char *name) {
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

uint64_t proc_status_field(const char *status, const char *name, int base) {
    const char *line = strstr(status, short_format("\n%s:", name).text);
    return line ? strtoull(line + strlen(name) + 2, NULL, base) : 0;
}

pid_t *proc_list(const char *directory) {
    ARRAY(pid_t) pids = {0};
    DIR *entries = opendir(directory);
    uint64_t pid;
    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (text_number(entry->d_name, INT_MAX, &pid) && pid)
            *ARRAY_ADD(pids) = (pid_t)pid;
    if (entries)
        closedir(entries);
    *ARRAY_ADD(pids) = 0;
    return pids.items;
}

const char *proc_host_name(void) {
    static char name[HOST_NAME_MAX + 1];
    if (!name[0] && gethostname(name, sizeof name - 1) == 0 && name[strspn(name, "0123456789.")])
        name[strcspn(name, ".")] = '\0';
    return name;
}

bool proc_memory(pid_t pid, uint64_t *resident, uint64_t *size) {
    char text[256], *rest;
    if (file_peek(pid ? proc_path(pid, "statm").text : "/proc/self/statm", text, sizeof text) <= 0)
        return false;
    *size = strtoull(text, &rest, 10) * getpagesize();
    *resident = strtoull(rest, NULL, 10) * getpagesize();
    return true;
}

unsigned proc_yama_scope(void) {
    char scope[8] = "";
    file_peek("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    return strtoul(scope, NULL, 10);
}

size_t proc_usable_cpus(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : get_nprocs();
}

bool proc_has_idle_cpu(void) {
    char text[128]; // "0.20 0.18 0.12 RUNNING/THREADS PID"
    file_peek("/proc/loadavg", text, sizeof text);
    const char *word = memrchr(text, ' ', strcspn(text, "/"));
    return word && strtol(word, NULL, 10) <= get_nprocs();
}
