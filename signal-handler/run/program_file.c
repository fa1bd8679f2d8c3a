#include "signal-handler/run/program_file.h"

#include <elf.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

bool program_file_read(int file, char **loader) {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    *loader = NULL;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !header.e_entry)
        return false;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return false;
        if (segment.p_type != PT_INTERP)
            continue;
        char path[PATH_MAX];
        ssize_t size =
            pread(file, path, MIN(segment.p_filesz, sizeof path), (off_t)segment.p_offset);
        *loader = size > 0 ? memory_copy(path, size) : NULL;
        return size > 0;
    }
    return true;
}
