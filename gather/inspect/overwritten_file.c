#include "gather/inspect/overwritten_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/proc.h"
#include "gather/inspect/live_process.h"

// By the time of its inode, which `cp -p` cannot set back.
bool mapped_file_is_newer(pid_t pid, const struct mapping *mapping) {
    AUTO_FREE char *path = text_format("/proc/%d/root%s", pid, mapping->path);
    struct stat file;
    struct proc_stat process;
    return stat(path, &file) == 0 && proc_stat(pid, &process) && process.size &&
           file.st_ctim.tv_sec * SECOND + file.st_ctim.tv_nsec > proc_start_time(process.start);
}

// The loader writes addresses into the dynamic section, and leaves its tags alone.
static bool is_relocated_copy(const Elf64_Dyn *loaded, const Elf64_Dyn *stored, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (loaded[i].d_tag != stored[i].d_tag)
            return false;
    return memcmp(loaded, stored, count * sizeof *loaded) != 0;
}

static bool maps_from(const struct mapping *mapping, const GElf_Phdr *segment) {
    return segment->p_type == PT_LOAD &&
           mapping->offset >= (segment->p_offset & -(uint64_t)getpagesize()) &&
           mapping->offset < segment->p_offset + segment->p_filesz;
}

// Truncating a file, as cp does first, takes from a process even the pages that it has written to.
// And a file that is written without that seldom has its dynamic section in the same place.
static bool has_loaded(pid_t pid, const struct mapping *mapping, struct elf_module *binary,
                       const GElf_Phdr *dynamic) {
    size_t size = dynamic->p_filesz;
    const uint8_t *bytes = elf_module_bytes(binary, dynamic->p_vaddr, size);
    if (!bytes)
        return false;
    AUTO_FREE Elf64_Dyn *stored = (Elf64_Dyn *)memory_copy(bytes, size);
    AUTO_FREE Elf64_Dyn *loaded = memory_new(size + 1, 1);
    ARRAY_EACH (segment, binary->segments) {
        uint64_t bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
        if (maps_from(mapping, segment) &&
            process_read(pid, bias + dynamic->p_vaddr, loaded, size) == size &&
            is_relocated_copy(loaded, stored, size / sizeof *loaded))
            return true;
    }
    return false;
}

// A just-in-time compiler may map code from a file that never was ELF.
static bool contradicts_process(pid_t pid, const struct mapping *mapping,
                                struct elf_module *binary) {
    if (!binary->segments.count)
        return binary->modified && strstr(text_basename(binary->path), ".so");
    const GElf_Phdr *dynamic = elf_module_segment(binary, PT_DYNAMIC);
    return dynamic && dynamic->p_flags & PF_W && !has_loaded(pid, mapping, binary, dynamic);
}

static bool can_be_read(pid_t pid, const struct mapping *mapping) {
    char byte;
    return process_read(pid, mapping->start, &byte, 1) == 1 || errno == EFAULT || errno == EIO;
}

bool mapped_file_is_overwritten(pid_t pid, const struct mapping *mapping,
                                struct elf_module *binary) {
    return elf_module_has_changed(binary) ||
           (contradicts_process(pid, mapping, binary) && mapped_file_is_newer(pid, mapping) &&
            can_be_read(pid, mapping));
}
