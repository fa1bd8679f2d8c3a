#include "signal-handler/libatp/got_patch.h"

#include <link.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

struct object {
    void *(*replacement)(const char *name);
    uintptr_t base;
    uintptr_t sealed_start, sealed_end; // the pages that the loader has made read-only
    const Elf64_Sym *symbols;
    const char *names;
};

static void write_slot(const struct object *object, uintptr_t slot, void *target) {
    uintptr_t page = slot & -(uintptr_t)getpagesize();
    bool sealed = page >= object->sealed_start && page < object->sealed_end;
    if (sealed && mprotect((void *)page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *(void *volatile *)slot = target;
    if (sealed)
        mprotect((void *)page, 1, PROT_READ);
}

static void redirect(const struct object *object, const Elf64_Rela *relocations, size_t size) {
    for (size_t i = 0; relocations && i < size / sizeof *relocations; i++) {
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        const Elf64_Sym *symbol = &object->symbols[ELF64_R_SYM(relocations[i].r_info)];
        bool is_import = (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
                         symbol->st_shndx == SHN_UNDEF;
        uintptr_t slot = object->base + relocations[i].r_offset;
        void *target = is_import && *(void **)slot
                           ? object->replacement(object->names + symbol->st_name)
                           : NULL;
        if (target)
            write_slot(object, slot, target);
    }
}

// The loader has made these addresses absolute, except where the section is read-only.
static uintptr_t entry_of(const struct object *object, const Elf64_Dyn *dynamic, int tag,
                          bool is_address) {
    for (; dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag == tag)
            return dynamic->d_un.d_ptr +
                   (is_address && dynamic->d_un.d_ptr < object->base ? object->base : 0);
    return 0;
}

static int visit(struct dl_phdr_info *info, size_t size, void *argument) {
    struct object object = *(struct object *)argument;
    const Elf64_Dyn *dynamic = NULL;
    object.base = info->dlpi_addr;
    for (const Elf64_Phdr *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object.base + segment->p_vaddr, page_mask = -(uintptr_t)getpagesize();
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            object.sealed_start = start & page_mask;
            object.sealed_end = (start + segment->p_memsz) & page_mask;
        }
    }
    object.symbols =
        dynamic ? (const Elf64_Sym *)entry_of(&object, dynamic, DT_SYMTAB, true) : NULL;
    object.names = dynamic ? (const char *)entry_of(&object, dynamic, DT_STRTAB, true) : NULL;
    if (!object.symbols || !object.names)
        return 0;
    redirect(&object, (const Elf64_Rela *)entry_of(&object, dynamic, DT_JMPREL, true),
             entry_of(&object, dynamic, DT_PLTRELSZ, false));
    redirect(&object, (const Elf64_Rela *)entry_of(&object, dynamic, DT_RELA, true),
             entry_of(&object, dynamic, DT_RELASZ, false));
    return 0;
}

void got_patch(void *(*replacement)(const char *name)) {
    dl_iterate_phdr(visit, &(struct object){.replacement = replacement});
}
