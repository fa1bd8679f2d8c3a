#include "gather/symbols/elf_module.h"

#include <dirent.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gather/symbols/mapped_elf.h"
#include "gather/symbols/symtab.h"
#include "tree-merge/model/intern.h"

struct elf_module_parts {
    bool tried_symbols, tried_dwarf, tried_unwind;
    bool is_disowned;
    struct mapped_elf *file, *debug_file;
    struct symtab symbols;
    Dwarf *dwarf;
    Dwarf_CFI *unwind;
};

static ARRAY(char *) debug_dirs;

static bool ignores_symbols;

void elf_module_ignore_symbols(void) {
    ignores_symbols = true;
}

void elf_module_add_debug_dir(const char *directory) {
    *ARRAY_ADD(debug_dirs) = text_copy(directory);
}

static struct elf_module *create(const char *path, struct mapped_elf *file) {
    struct elf_module *binary = NEW(struct elf_module, 1);
    binary->path = intern(path);
    binary->elf = file->elf;
    binary->build_id = file->build_id;
    binary->modified = file->modified;
    binary->kind = frame_module_kind(binary->path);
    binary->is_atp = text_among(text_basename(path), "libatp.so* libatp-*");
    binary->parts = NEW(struct elf_module_parts, 1);
    binary->parts->file = file;
    GElf_Phdr segment;
    for (int index = 0; file->elf && gelf_getphdr(file->elf, index, &segment); index++)
        *ARRAY_ADD(binary->segments) = segment;
    return binary;
}

struct elf_module *elf_module_open(const char *path, int descriptor) {
    return create(path, mapped_elf_open(intern(path), descriptor));
}

void elf_module_discard(struct elf_module *binary) {
    mapped_elf_close(&binary->parts->file);
    free(binary->parts);
    free(binary->segments.items);
    free(binary);
}

struct elf_module *elf_module_open_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return elf_module_open("[vdso]", -1);
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return create("[vdso]", mapped_elf_adopt(memory_copy(header, size), size));
}

void elf_module_disown(struct elf_module *binary) {
    binary->parts->is_disowned = true;
    binary->elf = NULL;
    binary->build_id = NULL;
    binary->segments.count = 0;
}

bool elf_module_has_changed(const struct elf_module *binary) {
    return binary->parts->is_disowned || mapped_elf_has_changed(binary->parts->file);
}

bool elf_module_is_readable(const struct elf_module *binary) {
    struct mapped_elf *debug_file = binary->parts->debug_file;
    return binary->elf && !elf_module_has_changed(binary) &&
           !(debug_file && mapped_elf_has_changed(debug_file));
}

// Opens the file if it is ELF with this build id. The path is freed.
static int open_matching(char *path, const char *build_id) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (descriptor < 0)
        return -1;
    AUTO(mapped_elf_close) struct mapped_elf *file = mapped_elf_open(NULL, dup(descriptor));
    if (!file->elf || file->build_id != build_id)
        descriptor_release(&descriptor);
    return descriptor;
}

static int find_in_directory(const char *directory, const char *build_id, bool any_name) {
    int found = -1;
    if (build_id && strlen(build_id) > 2 && !strchr(build_id, '/'))
        found = open_matching(
            text_format("%s/.build-id/%.2s/%s.debug", directory, build_id, build_id + 2), build_id);
    DIR *entries = found < 0 && any_name && build_id ? opendir(directory) : NULL;
    // A stripped copy has the same build id, so the largest file wins.
    off_t largest = 0;
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO_CLOSE int file =
            open_matching(text_format("%s/%s", directory, entry->d_name), build_id);
        struct stat status;
        if (file >= 0 && fstat(file, &status) == 0 && status.st_size > largest) {
            largest = status.st_size;
            descriptor_release(&found);
            found = dup(file);
        }
    }
    if (entries)
        closedir(entries);
    return found;
}

int elf_module_find_by_build_id(const char *build_id, const char *path) {
    int found = -1;
    ARRAY_EACH (directory, debug_dirs)
        if (found < 0)
            found = find_in_directory(*directory, build_id, true);
    if (found < 0)
        found = find_in_directory("/usr/lib/debug", build_id, false);
    return found < 0 && path && build_id ? open_matching(text_copy(path), build_id) : found;
}

// The places that gdb searches. Never the network: a job is waiting.
static Elf *debug_file(struct elf_module *binary) {
    struct elf_module_parts *parts = binary->parts;
    if (parts->debug_file)
        return parts->debug_file->elf;
    int found = elf_module_find_by_build_id(binary->build_id, NULL);
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    for (size_t i = 0; link && found < 0 && i < COUNT_OF(places); i++) {
        int length = (int)(text_basename(binary->path) - binary->path);
        if (i > 0 || strcmp(link, binary->path + length) != 0)
            found = open_matching(
                text_format("%s%.*s%s%s", places[i][0], length, binary->path, places[i][1], link),
                binary->build_id);
    }
    parts->debug_file = mapped_elf_open(NULL, found);
    return parts->debug_file->elf;
}

const GElf_Phdr *elf_module_segment(const struct elf_module *binary, uint32_t type) {
    ARRAY_EACH (segment, binary->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

uint64_t elf_module_address_of(const struct elf_module *binary, uint64_t file_offset) {
    ARRAY_EACH (segment, binary->segments)
        if (segment->p_type == PT_LOAD && file_offset - segment->p_offset < segment->p_filesz)
            return file_offset - segment->p_offset + segment->p_vaddr;
    return file_offset;
}

const uint8_t *elf_module_bytes(const struct elf_module *binary, uint64_t address, size_t size) {
    size_t file_size = 0;
    const uint8_t *file =
        elf_module_is_readable(binary) ? (uint8_t *)elf_rawfile(binary->elf, &file_size) : NULL;
    ARRAY_EACH (segment, binary->segments) {
        uint64_t into = address - segment->p_vaddr, offset = segment->p_offset + into;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz && offset < file_size &&
            size <= file_size - offset)
            return file + offset;
    }
    return NULL;
}

// NULL if the binary has changed.
static struct symtab *symbols_of(struct elf_module *binary) {
    struct elf_module_parts *parts = binary->parts;
    if (!elf_module_is_readable(binary))
        return NULL;
    if (!parts->tried_symbols && !ignores_symbols) {
        parts->tried_symbols = true;
        if (!symtab_load(&parts->symbols, binary->elf, SHT_SYMTAB) &&
            !symtab_load(&parts->symbols, debug_file(binary), SHT_SYMTAB))
            symtab_load(&parts->symbols, binary->elf, SHT_DYNSYM);
    }
    return &parts->symbols;
}

const char *elf_module_symbol(struct elf_module *binary, uint64_t address) {
    struct symtab *symbols = symbols_of(binary);
    return symbols ? symtab_find(symbols, address) : NULL;
}

const char *elf_module_variable_at(struct elf_module *binary, uint64_t address) {
    const struct symtab *symbols = symbols_of(binary);
    return symbols ? symtab_variable_at(symbols, address) : NULL;
}

uint64_t elf_module_variable(struct elf_module *binary, const char *name) {
    struct symtab table;
    if (ignores_symbols || !elf_module_is_readable(binary))
        return 0;
    uint64_t address =
        symtab_load(&table, binary->elf, SHT_DYNSYM) ? symtab_find_variable(&table, name) : 0;
    if (!address && symtab_load(&table, binary->elf, SHT_SYMTAB))
        address = symtab_find_variable(&table, name);
    return address;
}

Dwarf_Frame *elf_module_unwind_rules(struct elf_module *binary, uint64_t address) {
    struct elf_module_parts *parts = binary->parts;
    if (!elf_module_is_readable(binary))
        return NULL;
    if (!parts->tried_unwind)
        parts->unwind = dwarf_getcfi_elf(binary->elf);
    parts->tried_unwind = true;
    Dwarf_Frame *rules;
    if (parts->unwind && dwarf_cfi_addrframe(parts->unwind, address, &rules) == 0)
        return rules;
    Dwarf_CFI *debug_frame = dwarf_getcfi(elf_module_dwarf(binary));
    return debug_frame && dwarf_cfi_addrframe(debug_frame, address, &rules) == 0 ? rules : NULL;
}

static Dwarf *open_dwarf(Elf *elf) {
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit;
    if (dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL) != 0) {
        dwarf_end(dwarf);
        return NULL;
    }
    return dwarf;
}

// The debug files of system libraries are compressed, and unpacking libc's takes longer than all
// the rest of a snapshot. Their lines are seldom what a user needs.
Dwarf *elf_module_dwarf(struct elf_module *binary) {
    struct elf_module_parts *parts = binary->parts;
    if (!elf_module_is_readable(binary))
        return NULL;
    if (!parts->tried_dwarf && !ignores_symbols && binary->kind != KIND_SYSTEM && !binary->is_atp) {
        parts->dwarf = open_dwarf(binary->elf);
        parts->dwarf = parts->dwarf ? parts->dwarf : open_dwarf(debug_file(binary));
    }
    parts->tried_dwarf = true;
    return parts->dwarf;
}
