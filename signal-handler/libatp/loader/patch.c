#include "signal-handler/libatp/loader/patch.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/memory.h"
#include "relocations.h"

// Writable pages count against the limit of committed memory, and a segment can be huge.
enum { WIDEST_OPENING = 1 << 20 };

struct pages {
    uintptr_t address; // one that they hold
    uintptr_t start, end;
    int protection;
};

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)getpagesize();
}

static int protection_of(const struct dl_phdr_info *module, const Elf64_Phdr *segment) {
    return (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC | extra_code_protection(module) : 0);
}

// The loader makes the whole pages of the RELRO segment read-only, which splits a writable one.
static void split_at_relro(struct pages *pages, uintptr_t start, uintptr_t end) {
    if (pages->address < start)
        pages->end = MIN(pages->end, start);
    else if (pages->address >= end)
        pages->start = MAX(pages->start, end);
    else
        *pages = (struct pages){pages->address, MAX(pages->start, start), MIN(pages->end, end),
                                PROT_READ};
}

static int find_pages(struct dl_phdr_info *module, size_t size, void *argument) {
    struct pages *pages = argument;
    uintptr_t relro_start = 0, relro_end = 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && start <= pages->address && pages->address < end)
            *pages =
                (struct pages){pages->address, page_of(start), end, protection_of(module, segment)};
        if (segment->p_type == PT_GNU_RELRO) {
            relro_start = page_of(start);
            relro_end = page_of(end);
        }
    }
    if (pages->end)
        split_at_relro(pages, relro_start, relro_end);
    return pages->end != 0;
}

static bool open_pages(struct patch *patch, uintptr_t address) {
    patch_finish(patch);
    struct pages pages = {.address = address};
    dl_iterate_phdr(find_pages, &pages);
    uintptr_t block = address & -(uintptr_t)WIDEST_OPENING;
    uintptr_t start = MAX(pages.start, block), end = MIN(pages.end, block + WIDEST_OPENING);
    if (!(pages.protection & PROT_WRITE) &&
        mprotect((void *)start, end - start, pages.protection | PROT_WRITE) != 0) {
        patch->error = errno;
        return false;
    }
    *patch = (struct patch){start, end, pages.protection, patch->error};
    return true;
}

void patch_word(struct patch *patch, const void *word, uintptr_t value) {
    uintptr_t address = (uintptr_t)word;
    bool is_open = patch->start <= address && address < patch->end;
    if (is_open || open_pages(patch, address))
        *(volatile uintptr_t *)address = value;
}

// The loader adds the module's base to the value, and the sum may wrap around.
void patch_definition(struct patch *patch, struct loaded_elf object, const Elf64_Sym *definition,
                      const void *replacement) {
    patch_word(patch, &definition->st_value, (uintptr_t)replacement - object.base);
}

void patch_finish(struct patch *patch) {
    if (patch->end && !(patch->protection & PROT_WRITE))
        mprotect((void *)patch->start, patch->end - patch->start, patch->protection);
    patch->start = patch->end = 0;
}
