#include "gather/symbols/elf_module.h"

#include <dirent.h>
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gather/symbols/symtab.h"
#include "tree-merge/model/intern.h"

struct elf_module_parts {
    bool tried_debug_file, tried_symbols, tried_dwarf, tried_unwind;
    Elf *debug_file;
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

// The file is mapped, so the descriptor is not needed afterwards.
static Elf *open_elf(int descriptor) {
    if (descriptor < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0)) {
        elf_end(elf);
        elf = NULL;
    }
    close(descriptor);
    return elf;
}

static const char *read_build_id(Elf *elf) {
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    AUTO(buffer_release) struct buffer text = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_format(&text, "%02x", ((const uint8_t *)bytes)[i]);
    return intern(text.data);
}

static struct elf_module *create(const char *path, Elf *elf) {
    struct elf_module *binary = NEW(struct elf_module, 1);
    binary->path = intern(path);
    binary->elf = elf;
    binary->build_id = read_build_id(elf);
    binary->kind = frame_module_kind(binary->path);
    binary->is_atp = text_among(text_basename(path), "libatp.so* libatp-*");
    binary->parts = NEW(struct elf_module_parts, 1);
    return binary;
}

struct elf_module *elf_module_open(const char *path, int descriptor) {
    struct stat status = {0};
    if (descriptor >= 0)
        fstat(descriptor, &status);
    struct elf_module *binary = create(path, open_elf(descriptor));
    binary->modified = status.st_mtime;
    return binary;
}

struct elf_module *elf_module_open_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    elf_version(EV_CURRENT);
    if (!header)
        return create("[vdso]", NULL);
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return create("[vdso]", elf_memory(memory_copy(header, size), size));
}

// Opens the file if it is ELF with this build id. The path is freed.
static int open_matching(char *path, const char *build_id) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    Elf *elf = descriptor < 0 ? NULL : open_elf(dup(descriptor));
    if (!elf || read_build_id(elf) != build_id)
        descriptor_release(&descriptor);
    elf_end(elf);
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
    if (parts->tried_debug_file || !binary->elf)
        return parts->debug_file;
    parts->tried_debug_file = true;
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
    return parts->debug_file = open_elf(found);
}

static bool next_segment(const struct elf_module *binary, int *index, uint32_t type,
                         GElf_Phdr *segment) {
    while (binary->elf && gelf_getphdr(binary->elf, (*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

uint64_t elf_module_address_of(const struct elf_module *binary, uint64_t file_offset) {
    GElf_Phdr segment;
    for (int index = 0; next_segment(binary, &index, PT_LOAD, &segment);)
        if (file_offset - segment.p_offset < segment.p_filesz)
            return file_offset - segment.p_offset + segment.p_vaddr;
    return file_offset;
}

const uint8_t *elf_module_bytes(const struct elf_module *binary, uint64_t address, size_t size) {
    GElf_Phdr segment;
    size_t file_size = 0;
    const uint8_t *file = binary->elf ? (uint8_t *)elf_rawfile(binary->elf, &file_size) : NULL;
    for (int index = 0; file && next_segment(binary, &index, PT_LOAD, &segment);) {
        uint64_t into = address - segment.p_vaddr, offset = segment.p_offset + into;
        if (into < segment.p_filesz && offset < file_size && size <= file_size - offset)
            return file + offset;
    }
    return NULL;
}

const char *elf_module_symbol(struct elf_module *binary, uint64_t address) {
    struct elf_module_parts *parts = binary->parts;
    if (!parts->tried_symbols && !ignores_symbols) {
        parts->tried_symbols = true;
        if (!symtab_load(&parts->symbols, binary->elf, SHT_SYMTAB) &&
            !symtab_load(&parts->symbols, debug_file(binary), SHT_SYMTAB))
            symtab_load(&parts->symbols, binary->elf, SHT_DYNSYM);
    }
    return symtab_find(&parts->symbols, address);
}

// Searches the table in .eh_frame_hdr, in the one encoding that linkers write.
uint64_t elf_module_function_start(struct elf_module *binary, uint64_t address) {
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        int32_t pointer;
        uint32_t count;
    } header;
    GElf_Phdr segment;
    int index = 0;
    const uint8_t *bytes = next_segment(binary, &index, PT_GNU_EH_FRAME, &segment)
                               ? elf_module_bytes(binary, segment.p_vaddr, sizeof header)
                               : NULL;
    if (!bytes)
        return 0;
    memcpy(&header, bytes, sizeof header);
    if (header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        !elf_module_bytes(binary, segment.p_vaddr, sizeof header + 8 * (size_t)header.count))
        return 0;
    uint64_t start = 0;
    for (size_t low = 0, high = header.count; low < high;) {
        size_t middle = (low + high) / 2;
        int32_t relative;
        memcpy(&relative, bytes + sizeof header + 8 * middle, sizeof relative);
        if (segment.p_vaddr + relative <= address) {
            start = segment.p_vaddr + relative;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start;
}

Dwarf_Frame *elf_module_unwind_rules(struct elf_module *binary, uint64_t address) {
    struct elf_module_parts *parts = binary->parts;
    if (!parts->tried_unwind && binary->elf)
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
    if (!parts->tried_dwarf && !ignores_symbols && binary->kind != KIND_SYSTEM && !binary->is_atp) {
        parts->dwarf = open_dwarf(binary->elf);
        parts->dwarf = parts->dwarf ? parts->dwarf : open_dwarf(debug_file(binary));
    }
    parts->tried_dwarf = true;
    return parts->dwarf;
}
