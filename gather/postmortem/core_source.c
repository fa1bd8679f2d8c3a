#include "gather/postmortem/core_source.h"

#include <sys/mman.h>

#include "common/files.h"
#include "gather/postmortem/core_binary.h"

#define VDSO "[vdso]"
enum { VDSO_LIMIT = 256 << 10 };

static size_t read_from_binary(struct core_file *core, uint64_t address, void *bytes, size_t size) {
    const Elf64_Phdr *load = core_file_load_at(core, address);
    if (load && address - load->p_vaddr < load->p_filesz) // it was dumped, and then cut off
        return 0;
    if (!core->space.source.methods)
        address_space_load(&core->space, core_source(core));
    const struct mapping *mapping = address_space_mapping(&core->space, address);
    struct elf_module *binary = mapping && !mapping->writable && mapping->path[0] == '/'
                                    ? address_space_binary(&core->space, mapping)
                                    : NULL;
    size_t file_size = 0;
    const char *file =
        binary && elf_module_is_readable(binary) ? elf_rawfile(binary->elf, &file_size) : NULL;
    uint64_t offset = file ? address - mapping->start + mapping->offset : 0;
    if (!file || offset >= file_size)
        return 0;
    size = MIN(MIN(size, mapping->end - address), file_size - offset);
    memcpy(bytes, file + offset, size);
    return size;
}

static size_t read_memory(const struct process_source *source, uint64_t address, void *bytes,
                          size_t size) {
    size_t done = core_file_read(source->image, address, bytes, size);
    if (done < size)
        done += read_from_binary(source->image, address + done, (char *)bytes + done, size - done);
    return done;
}

// gcore has no segment for what it leaves out, which is code and constants.
static struct mapping mapping_of(const Elf64_Phdr *load, uint64_t start, uint64_t end) {
    Elf64_Word flags = load ? load->p_flags : PF_R | PF_X;
    return (struct mapping){.start = start,
                            .end = end,
                            .readable = flags & PF_R,
                            .writable = flags & PF_W,
                            .executable = flags & PF_X,
                            .path = ""};
}

static void add_files(const struct core_file *core, mapping_list *mappings) {
    ARRAY_EACH (file, core->files) {
        struct mapping mapping =
            mapping_of(core_file_load_at(core, file->start), file->start, file->end);
        const struct mapping *last = mappings->count ? &mappings->items[mappings->count - 1] : NULL;
        mapping.path = file->path;
        mapping.offset = file->offset;
        mapping.inode = last && strcmp(last->path, file->path) == 0
                            ? last->inode
                            : core_binary_identity(core, file);
        *ARRAY_ADD(*mappings) = mapping;
    }
}

// Each kernel has its own, so the core's copy is used.
static struct buffer read_vdso(const struct core_file *core, const struct mapping *mapping) {
    struct buffer image = {0};
    size_t size = MIN(mapping->end - mapping->start, VDSO_LIMIT);
    buffer_grow(&image, size);
    image.size = core_file_read(core, mapping->start, image.data, size);
    return image;
}

static void add_anonymous(const struct core_file *core, mapping_list *mappings) {
    size_t file = 0;
    ARRAY_EACH (load, core->loads) {
        struct mapping mapping = mapping_of(load, load->p_vaddr, load->p_vaddr + load->p_memsz);
        while (file < core->files.count && core->files.items[file].end <= mapping.start)
            file++;
        if (file < core->files.count && core->files.items[file].start < mapping.end)
            continue;
        if (mapping.start == core_file_auxv(core, AT_SYSINFO_EHDR)) {
            AUTO(buffer_release) struct buffer image = read_vdso(core, &mapping);
            mapping.path = VDSO;
            mapping.inode = text_hash(image.data, image.size) | 1;
        }
        *ARRAY_ADD(*mappings) = mapping;
    }
}

static int order_mappings(const void *a, const void *b) {
    return ORDER(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

static void list_mappings(const struct process_source *source, mapping_list *mappings,
                          char **text) {
    *text = NULL; // the paths are in the core
    add_files(source->image, mappings);
    add_anonymous(source->image, mappings);
    ARRAY_SORT(*mappings, order_mappings);
}

static void list_threads(const struct process_source *source, thread_list *threads) {
    ARRAY_EACH (thread, ((const struct core_file *)source->image)->threads)
        *ARRAY_ADD(*threads) =
            (struct source_thread){thread->tid, arch_registers_from_core(&thread->registers)};
}

static struct elf_module *open_binary(const struct process_source *source,
                                      const struct mapping *mapping) {
    if (strcmp(mapping->path, VDSO) != 0)
        return core_binary_open(source->image, mapping->path).module;
    AUTO(buffer_release) struct buffer image = read_vdso(source->image, mapping);
    int copy = memfd_create("vdso", MFD_CLOEXEC);
    file_write_all(copy, image.data, image.size);
    return elf_module_open(VDSO, copy);
}

struct process_source core_source(struct core_file *core) {
    static const struct source_methods methods = {.read = read_memory,
                                                  .list_mappings = list_mappings,
                                                  .list_threads = list_threads,
                                                  .open_binary = open_binary,
                                                  .is_image = true};
    return (struct process_source){.methods = &methods, .image = core};
}
