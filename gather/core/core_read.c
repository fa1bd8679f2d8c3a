#include "gather/core/core_read.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

enum { PAGE_SIZE_LIMIT = 1 << 20 }; // more than any kernel has

struct note {
    const char *bytes;
    size_t size;
};

static struct note find_note(Elf *elf, uint32_t type) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *notes =
            segment.p_type == PT_NOTE
                ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR)
                : NULL;
        GElf_Nhdr header;
        size_t name, contents;
        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &header, &name, &contents));)
            if (header.n_type == type)
                return (struct note){(char *)notes->d_buf + contents, header.n_descsz};
    }
    return (struct note){0};
}

// 0 past the end.
static uint64_t word_at(struct note note, size_t index) {
    uint64_t word = 0;
    if (index < note.size / sizeof word)
        memcpy(&word, note.bytes + index * sizeof word, sizeof word);
    return word;
}

// An entry of the auxiliary vector, or 0.
static uint64_t auxv_value(struct note auxv, uint64_t type) {
    for (size_t i = 0; word_at(auxv, i) != AT_NULL; i += 2)
        if (word_at(auxv, i) == type)
            return word_at(auxv, i + 1);
    return 0;
}

// The note holds a count, the page size, a start, end and offset for each file, and their names.
static char *file_at(struct note files, uint64_t address) {
    uint64_t count = MIN(word_at(files, 0), files.size);
    size_t name = (2 + 3 * count) * sizeof(uint64_t);
    for (size_t i = 0; i < count && name < files.size; i++) {
        size_t length = strnlen(files.bytes + name, files.size - name);
        if (address >= word_at(files, 2 + 3 * i) && address < word_at(files, 3 + 3 * i))
            return memory_copy(files.bytes + name, length);
        name += length + 1;
    }
    return NULL;
}

static bool read_page(Elf *core, int descriptor, uint64_t address, char *page, size_t size) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(core, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_vaddr == address && segment.p_filesz >= size)
            return pread(descriptor, page, size, (off_t)segment.p_offset) == (ssize_t)size;
    return false;
}

// Linkers put the build id into the first page, so that cores have it.
static bool is_other_build(const char *program, const char *page_in_core, size_t page_size) {
    AUTO_CLOSE int descriptor = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FREE char *page = NEW(char, page_size);
    if (descriptor < 0 || pread(descriptor, page, page_size, 0) <= 0)
        return false;
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const void *id = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    bool differs =
        size > 0 && memmem(page, page_size, id, size) && !memmem(page_in_core, page_size, id, size);
    elf_end(elf);
    return differs;
}

// The program's headers lie in its first page, whose size is that of the host that wrote the core.
static bool was_rebuilt(const char *program, Elf *core, int descriptor, struct note auxv) {
    uint64_t page_size = auxv_value(auxv, AT_PAGESZ);
    if (!page_size || page_size > PAGE_SIZE_LIMIT)
        return false;
    AUTO_FREE char *page = NEW(char, page_size);
    uint64_t start = auxv_value(auxv, AT_PHDR) / page_size * page_size;
    return read_page(core, descriptor, start, page, page_size) &&
           is_other_build(program, page, page_size);
}

char *core_read_program(const char *core, bool *rebuilt, struct error *error) {
    AUTO_CLOSE int descriptor = open(core, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        error_system(error, "cannot read %s", core);
        return NULL;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_core = elf && gelf_getehdr(elf, &header) && header.e_type == ET_CORE;
    struct note auxv = is_core ? find_note(elf, NT_AUXV) : (struct note){0};
    char *program = is_core ? file_at(find_note(elf, NT_FILE), auxv_value(auxv, AT_PHDR)) : NULL;
    *rebuilt = program && was_rebuilt(program, elf, descriptor, auxv);
    elf_end(elf);
    if (!program)
        error_set(error, "%s is %s", core, is_core ? "cut short or damaged" : "not a core file");
    return program;
}
