#include "gather/core/core_read.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

enum { PAGE = 4096 };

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

// The program's headers lie in its first page.
static uint64_t headers_address(struct note vector) {
    for (size_t i = 0; word_at(vector, i) != AT_NULL; i += 2)
        if (word_at(vector, i) == AT_PHDR)
            return word_at(vector, i + 1);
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

static bool read_page(Elf *core, int descriptor, uint64_t address, char *page) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(core, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_vaddr == address && segment.p_filesz >= PAGE)
            return pread(descriptor, page, PAGE, (off_t)segment.p_offset) == PAGE;
    return false;
}

// Linkers put the build id into the first page, so that cores have it.
static bool is_other_build(const char *program, const char *page_in_core) {
    AUTO_CLOSE int descriptor = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char page[PAGE];
    if (descriptor < 0 || pread(descriptor, page, PAGE, 0) != PAGE)
        return false;
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    const void *id = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    bool differs =
        size > 0 && memmem(page, PAGE, id, size) && !memmem(page_in_core, PAGE, id, size);
    elf_end(elf);
    return differs;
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
    uint64_t address = is_core ? headers_address(find_note(elf, NT_AUXV)) : 0;
    char *program = is_core ? file_at(find_note(elf, NT_FILE), address) : NULL, page[PAGE];
    *rebuilt = program && read_page(elf, descriptor, address / PAGE * PAGE, page) &&
               is_other_build(program, page);
    elf_end(elf);
    if (!program)
        error_set(error, "%s is %s", core, is_core ? "cut short or damaged" : "not a core file");
    return program;
}
