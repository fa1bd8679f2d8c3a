#include "gather/inspect/live_process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/inspect/overwritten_file.h"
#include "gather/inspect/proc_maps.h"

#define DELETED " (deleted)"

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    ssize_t length = process_vm_readv(pid, &(struct iovec){bytes, size}, 1,
                                      &(struct iovec){(void *)address, size}, 1, 0);
    if (length < 0 && errno != EFAULT && errno != ESRCH) { // a seccomp filter may allow only this
        AUTO_CLOSE int memory = open(proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);
        length = pread(memory, bytes, size, (off_t)address);
    }
    return MAX(length, 0);
}

static size_t read_memory(const struct process_source *source, uint64_t address, void *bytes,
                          size_t size) {
    return process_read(source->tid, address, bytes, size);
}

static void list_mappings(const struct process_source *source, mapping_list *mappings,
                          char **text) {
    AUTO_CLOSE int maps = open(proc_path(source->tid, "maps").text, O_RDONLY | O_CLOEXEC);
    if (maps >= 0 && !proc_maps_query(maps, mappings, text))
        proc_maps_parse(maps, mappings, text);
    if (maps >= 0 && !mappings->count)
        errno = ESRCH;
}

static void list_threads(const struct process_source *source, thread_list *threads) {
    AUTO_FREE pid_t *tids = proc_list(proc_path(source->tid, "task").text);
    for (pid_t *tid = tids; *tid; tid++)
        ARRAY_ADD(*threads)->tid = *tid;
}

// The path may name another file by now. map_files leads to the mapped one but needs privileges;
// exe does so for the program itself.
static int open_mapped(pid_t pid, const struct mapping *mapping) {
    struct short_string range =
        short_format("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int descriptor = open(proc_path(pid, range.text).text, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return descriptor;
    char program[PATH_MAX] = "";
    if (readlink(proc_path(pid, "exe").text, program, sizeof program - 1) > 0 &&
        strcmp(program, mapping->path) == 0)
        return open(proc_path(pid, "exe").text, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *inside = text_format("/proc/%d/root%s", pid, mapping->path);
    descriptor = open(inside, O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 ? descriptor : open(mapping->path, O_RDONLY | O_CLOEXEC);
}

char *mapped_file_name(const char *path) {
    return memory_copy(path, strlen(path) - (text_ends(path, DELETED) ? strlen(DELETED) : 0));
}

static struct elf_module *open_binary(const struct process_source *source,
                                      const struct mapping *mapping) {
    if (!mapping->inode)
        return elf_module_open_vdso();
    AUTO_FREE char *path = mapped_file_name(mapping->path);
    struct elf_module *binary = elf_module_open(path, open_mapped(source->tid, mapping));
    if (mapped_file_is_overwritten(source->tid, mapping, binary))
        elf_module_disown(binary);
    return binary;
}

struct process_source live_process(pid_t tid) {
    static const struct source_methods methods = {read_memory, list_mappings, list_threads,
                                                  open_binary, .is_image = false};
    return (struct process_source){.methods = &methods, .tid = tid};
}
