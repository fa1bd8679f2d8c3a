#include "debugger-glue/core_program.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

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

static uint64_t entry_point(struct note vector) {
    for (size_t i = 0; word_at(vector, i) != AT_NULL; i += 2)
        if (word_at(vector, i) == AT_ENTRY)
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

char *core_program(const char *core, struct error *error) {
    AUTO_CLOSE int descriptor = open(core, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        error_system(error, "cannot read %s", core);
        return NULL;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_core = elf && gelf_getehdr(elf, &header) && header.e_type == ET_CORE;
    char *program =
        is_core ? file_at(find_note(elf, NT_FILE), entry_point(find_note(elf, NT_AUXV))) : NULL;
    elf_end(elf);
    if (!program)
        error_set(error, "%s is %s", core, is_core ? "cut short or damaged" : "not a core file");
    return program;
}
