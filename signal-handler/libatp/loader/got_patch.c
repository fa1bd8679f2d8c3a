#include "signal-handler/libatp/loader/got_patch.h"

#include <sys/mman.h>
#include <unistd.h>

#include "relocations.h"
#include "signal-handler/libatp/loader/loaded_elf.h"

struct patch {
    void *(*replacement)(const char *name);
    struct loaded_elf object;
    uintptr_t relro_start, relro_end; // the pages that the loader has made read-only
};

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)getpagesize();
}

static void write_entry(const struct patch *patch, uintptr_t entry, void *target) {
    uintptr_t page = page_of(entry);
    bool read_only = page >= patch->relro_start && page < patch->relro_end;
    if (read_only && mprotect((void *)page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *(void *volatile *)entry = target;
    if (read_only)
        mprotect((void *)page, 1, PROT_READ);
}

static void patch_relocations(const struct patch *patch, int table_tag, int size_tag) {
    const Elf64_Sym *symbols = loaded_elf_table(patch->object, DT_SYMTAB);
    const char *names = loaded_elf_table(patch->object, DT_STRTAB);
    const Elf64_Rela *relocations = loaded_elf_table(patch->object, table_tag);
    if (!symbols || !names || !relocations)
        return;
    size_t count = loaded_elf_number(patch->object, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        uintptr_t entry = patch->object.base + relocations[i].r_offset;
        bool is_bound_import = relocation_fills_got(ELF64_R_TYPE(relocations[i].r_info)) &&
                               symbol->st_shndx == SHN_UNDEF && *(void **)entry;
        void *target = is_bound_import ? patch->replacement(names + symbol->st_name) : NULL;
        if (target)
            write_entry(patch, entry, target);
    }
}

static int patch_object(struct dl_phdr_info *info, size_t size, void *argument) {
    struct patch patch = *(struct patch *)argument;
    patch.object.base = info->dlpi_addr;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            patch.object.dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            patch.relro_start = page_of(start);
            patch.relro_end = page_of(start + segment->p_memsz);
        }
    }
    patch_relocations(&patch, DT_JMPREL, DT_PLTRELSZ);
    patch_relocations(&patch, DT_RELA, DT_RELASZ);
    return 0;
}

void got_patch(void *(*replacement)(const char *name)) {
    dl_iterate_phdr(patch_object, &(struct patch){.replacement = replacement});
}
