// An ELF file that is mapped into memory, and that someone may overwrite or truncate meanwhile. The
// mapping then shows the new contents. Past their end it shows zeros, and raises no SIGBUS.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <time.h>

struct mapped_elf {
    Elf *elf;             // NULL if the file could not be read, or is no ELF file
    const char *build_id; // interned, or NULL
    time_t modified;
};

// Takes over `descriptor`, which may be -1. `path` must be interned or NULL. Never returns NULL.
struct mapped_elf *mapped_elf_open(const char *path, int descriptor);
// For an image in memory that is never freed.
struct mapped_elf *mapped_elf_adopt(char *image, size_t size);
void mapped_elf_close(struct mapped_elf **file);

// Whether the contents are no longer those that were opened. This is cheap: ask before reading
// them, and again before believing what was read.
bool mapped_elf_has_changed(struct mapped_elf *file);
