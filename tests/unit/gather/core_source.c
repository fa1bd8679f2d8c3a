#include "tests/unit/gather/core_source.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#include "gather/arch/arch.h"

static bool next_segment(Elf *core, int *index, uint32_t type, GElf_Phdr *segment) {
    while (gelf_getphdr(core, (*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

// The contents of the next note of this type, or NULL. `*at` starts as 0.
static const char *next_note(Elf *core, size_t *at, uint32_t type) {
    GElf_Phdr segment;
    if (!next_segment(core, &(int){0}, PT_NOTE, &segment))
        return NULL;
    Elf_Data *notes =
        elf_getdata_rawchunk(core, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR);
    GElf_Nhdr header;
    for (size_t name, contents; (*at = gelf_getnote(notes, *at, &header, &name, &contents));)
        if (header.n_type == type)
            return (const char *)notes->d_buf + contents;
    return NULL;
}

static size_t read_memory(const struct process_source *source, uint64_t address, void *bytes,
                          size_t size) {
    GElf_Phdr segment;
    for (int index = 0; next_segment(source->image, &index, PT_LOAD, &segment);) {
        uint64_t into = address - segment.p_vaddr;
        if (into < segment.p_filesz) {
            size = MIN(size, segment.p_filesz - into);
            memcpy(bytes, elf_rawfile(source->image, NULL) + segment.p_offset + into, size);
            return size;
        }
    }
    return 0;
}

// The note holds a header, an entry for each mapped file, and then their names.
static void find_file(const char *note, struct mapping *mapping) {
    struct {
        uint64_t count, page_size;
    } header;
    struct {
        uint64_t start, end, page;
    } entry;
    memcpy(&header, note, sizeof header);
    const char *name = note + sizeof header + header.count * sizeof entry;
    for (size_t i = 0; i < header.count; i++, name += strlen(name) + 1) {
        struct stat status;
        memcpy(&entry, note + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.start == mapping->start && stat(name, &status) == 0) {
            mapping->path = name;
            mapping->offset = entry.page * header.page_size;
            mapping->device = status.st_dev;
            mapping->inode = status.st_ino;
        }
    }
}

static void list_mappings(const struct process_source *source, mapping_list *mappings,
                          char **text) {
    const char *files = next_note(source->image, &(size_t){0}, NT_FILE);
    GElf_Phdr segment;
    *text = NULL; // the paths are in the core
    for (int index = 0; files && next_segment(source->image, &index, PT_LOAD, &segment);) {
        struct mapping *mapping = ARRAY_ADD(*mappings);
        *mapping = (struct mapping){.start = segment.p_vaddr,
                                    .end = segment.p_vaddr + segment.p_memsz,
                                    .readable = segment.p_flags & PF_R,
                                    .writable = segment.p_flags & PF_W,
                                    .executable = segment.p_flags & PF_X,
                                    .path = ""};
        find_file(files, mapping);
    }
}

static void list_threads(const struct process_source *source, thread_list *threads) {
    const char *note;
    for (size_t at = 0; (note = next_note(source->image, &at, NT_PRSTATUS));) {
        struct elf_prstatus status;
        struct kernel_registers kernel;
        memcpy(&status, note, sizeof status);
        memcpy(kernel.words, status.pr_reg, sizeof kernel.words);
        *ARRAY_ADD(*threads) =
            (struct source_thread){status.pr_pid, arch_registers_from_kernel(&kernel)};
    }
}

static struct elf_module *open_binary(const struct process_source *source,
                                      const struct mapping *mapping) {
    return elf_module_open(mapping->path, open(mapping->path, O_RDONLY | O_CLOEXEC));
}

struct process_source core_source(Elf *core) {
    static const struct source_methods methods = {read_memory, list_mappings, list_threads,
                                                  open_binary};
    return (struct process_source){.methods = &methods, .image = core};
}
