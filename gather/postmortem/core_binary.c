#include "gather/postmortem/core_binary.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/hash_index.h"
#include "gather/inspect/live_process.h"
#include "tree-merge/model/intern.h"

enum { HEAD_SIZE = 4096 }; // the smallest page

static ARRAY(struct core_binary) doubtful;

// What the core has of a binary's first page. Linkers put the build id there for this purpose.
struct head {
    char page[HEAD_SIZE];
    struct bytes segments; // the program headers; empty if the core lacks them
    const char *build_id;  // interned, or NULL
};

static struct bytes part_of_page(const struct head *head, uint64_t offset, uint64_t size) {
    bool is_within = offset <= HEAD_SIZE && size <= HEAD_SIZE - offset;
    return is_within ? (struct bytes){head->page + offset, size} : (struct bytes){0};
}

static const char *find_build_id(struct bytes notes) {
    AUTO(buffer_release) struct buffer text = {0};
    for (struct note note; !text.size && note_shift(&notes, &note);)
        if (note.type == NT_GNU_BUILD_ID && note_is_by(&note, "GNU"))
            for (size_t i = 0; i < note.contents.size; i++) {
                buffer_add_number(&text, (uint8_t)note.contents.start[i] / 16, 16);
                buffer_add_number(&text, (uint8_t)note.contents.start[i] % 16, 16);
            }
    return intern(text.data);
}

static void read_head(const struct core_file *core, const struct mapped_file *first,
                      struct head *head) {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    head->segments = (struct bytes){0};
    head->build_id = NULL;
    if (!first || first->offset ||
        core_file_read(core, first->start, head->page, HEAD_SIZE) != HEAD_SIZE ||
        memcmp(head->page, ELFMAG, SELFMAG) != 0)
        return;
    memcpy(&header, head->page, sizeof header);
    head->segments = part_of_page(head, header.e_phoff, header.e_phnum * sizeof segment);
    for (size_t at = 0; at < head->segments.size && !head->build_id; at += sizeof segment) {
        memcpy(&segment, head->segments.start + at, sizeof segment);
        if (segment.p_type == PT_NOTE)
            head->build_id = find_build_id(part_of_page(head, segment.p_offset, segment.p_filesz));
    }
}

uint64_t core_binary_identity(const struct core_file *core, const struct mapped_file *first) {
    struct head head;
    read_head(core, first, &head);
    return hash_mix(text_hash(first->path, strlen(first->path)), (uintptr_t)head.build_id) | 1;
}

static const struct mapped_file *first_mapping(const struct core_file *core, const char *path) {
    ARRAY_EACH (file, core->files)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

static enum binary_state compare(const struct core_file *core, const struct head *head,
                                 const struct elf_module *module) {
    if (!module->elf)
        return BINARY_GONE;
    if (head->build_id)
        return head->build_id == module->build_id ? BINARY_SAME : BINARY_REBUILT;
    if (head->segments.size &&
        (head->segments.size != module->segments.count * sizeof(Elf64_Phdr) ||
         memcmp(head->segments.start, module->segments.items, head->segments.size) != 0))
        return BINARY_REBUILT;
    return module->modified > core->written / SECOND ? BINARY_UNCHECKED : BINARY_SAME;
}

static struct core_binary try_file(const struct core_file *core, const struct head *head,
                                   const char *name, const char *file) {
    struct stat status;
    bool is_plain = stat(file, &status) == 0 && S_ISREG(status.st_mode);
    struct elf_module *module =
        elf_module_open(name, is_plain ? open(file, O_RDONLY | O_CLOEXEC) : -1);
    return (struct core_binary){module, intern(file), compare(core, head, module)};
}

static bool find_elsewhere(const struct core_file *core, const struct head *head, const char *name,
                           struct core_binary *found) {
    int directory_length = (int)(text_basename(core->path) - core->path);
    AUTO_FREE char *beside =
        text_format("%.*s%s", directory_length, core->path, text_basename(name));
    struct core_binary copy = try_file(core, head, name, beside);
    if (copy.state != BINARY_SAME) {
        elf_module_discard(copy.module);
        int descriptor = elf_module_find_by_build_id(head->build_id, NULL);
        if (descriptor < 0)
            return false;
        copy = (struct core_binary){elf_module_open(name, descriptor), NULL, BINARY_SAME};
    }
    elf_module_discard(found->module);
    *found = copy;
    return true;
}

struct core_binary core_binary_open(const struct core_file *core, const char *path) {
    AUTO_FREE char *name = mapped_file_name(path);
    struct head head;
    read_head(core, first_mapping(core, path), &head);
    struct core_binary binary = try_file(core, &head, name, name);
    if (binary.state == BINARY_SAME ||
        (head.build_id && find_elsewhere(core, &head, name, &binary)))
        return binary;
    if (binary.state != BINARY_UNCHECKED) {
        elf_module_disown(binary.module);
        binary.module->build_id = head.build_id; // so that the report can be resolved later
    }
    *ARRAY_ADD(doubtful) = binary;
    return binary;
}

enum binary_state core_binary_state(const char *module) {
    ARRAY_EACH (binary, doubtful)
        if (binary->module->path == module)
            return binary->state;
    return BINARY_SAME;
}

const char *core_binary_program(const struct core_file *core) {
    uint64_t headers = core_file_auxv(core, AT_PHDR);
    ARRAY_EACH (file, core->files)
        if (headers >= file->start && headers < file->end)
            return file->path;
    return NULL;
}
