#include "gather/inspect/address_space.h"

#include <errno.h>
#include <string.h>

#include "common/text.h"

static ARRAY(struct known_file {
    uint64_t device, inode;
    struct elf_module *binary;
}) files;

bool address_space_load(struct address_space *space, struct process_source source) {
    *space = (struct address_space){.source = source};
    source.methods->list_mappings(&space->source, &space->mappings, &space->text);
    return space->mappings.count > 0;
}

bool address_space_open(struct address_space *space, pid_t pid) {
    return address_space_load(space, live_process(pid));
}

bool address_space_open_any(struct address_space *space, const thread_list *threads, bool *denied) {
    ARRAY_EACH (thread, *threads) {
        if (address_space_open(space, thread->tid))
            return true;
        *denied = errno == EACCES || errno == EPERM;
        address_space_release(space);
    }
    return false;
}

void address_space_release(struct address_space *space) {
    free(space->text);
    free(space->mappings.items);
    *space = (struct address_space){0};
}

size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t size) {
    const struct process_source *source = &space->source;
    return source->methods ? source->methods->read(source, address, bytes, size) : 0;
}

const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address) {
    for (size_t low = 0, high = space->mappings.count; low < high;) {
        const struct mapping *middle = &space->mappings.items[(low + high) / 2];
        if (address < middle->start)
            high = (low + high) / 2;
        else if (address >= middle->end)
            low = (low + high) / 2 + 1;
        else
            return middle;
    }
    return NULL;
}

const struct mapping *address_space_file(struct address_space *space, const char *names) {
    if (names == space->sought)
        return space->found;
    space->sought = names;
    ARRAY_EACH (mapping, space->mappings)
        if (mapping->inode && text_among(text_basename(mapping->path), names))
            return space->found = mapping;
    return space->found = NULL;
}

static struct elf_module *find_binary(const struct process_source *source,
                                      const struct mapping *mapping) {
    ARRAY_EACH (file, files)
        if (file->device == mapping->device && file->inode == mapping->inode)
            return file->binary;
    struct elf_module *binary = source->methods->open_binary(source, mapping);
    *ARRAY_ADD(files) = (struct known_file){mapping->device, mapping->inode, binary};
    return binary;
}

struct elf_module *address_space_binary(struct address_space *space,
                                        const struct mapping *mapping) {
    struct mapping *own = &space->mappings.items[mapping - space->mappings.items];
    if (!own->binary && (own->inode || strcmp(own->path, "[vdso]") == 0))
        own->binary = find_binary(&space->source, own);
    return own->binary;
}

struct pc_info *address_space_pc(struct address_space *space, uint64_t address) {
    const struct mapping *mapping = address_space_mapping(space, address);
    struct elf_module *binary =
        mapping && mapping->executable ? address_space_binary(space, mapping) : NULL;
    if (!binary)
        return NULL;
    uint64_t file_offset = address - mapping->start + mapping->offset;
    return pc_cache_find(binary, elf_module_address_of(binary, file_offset));
}

// The address of a variable that the file which is mapped at `start` exports, or 0.
static uint64_t find_in_file(struct address_space *space, const struct mapping *start,
                             const char *name) {
    struct elf_module *binary = address_space_binary(space, start);
    uint64_t address = binary ? elf_module_variable(binary, name) : 0;
    return address ? start->start + address - elf_module_address_of(binary, 0) : 0;
}

// The program is mapped first, and its copy of a library's variable is the one in use.
bool address_space_read_variable(struct address_space *space, const char *library, const char *name,
                                 void *value, size_t size) {
    const struct mapping *mapped = address_space_file(space, library);
    uint64_t address = space->mappings.count ? find_in_file(space, space->mappings.items, name) : 0;
    if (!address && mapped)
        address = find_in_file(space, mapped, name);
    return address && address_space_read(space, address, value, size) == size;
}

// Variables that start as zeros lie in anonymous memory, right after their binary.
const char *address_space_variable_name(struct address_space *space, uint64_t address) {
    const struct mapping *mapping = address_space_mapping(space, address);
    const struct mapping *first = space->mappings.items;
    if (mapping && !mapping->inode && mapping > first && mapping[-1].end == mapping->start)
        mapping--;
    if (!mapping || !mapping->inode)
        return NULL;
    bool has_code = mapping->executable;
    while (mapping > first && mapping[-1].inode == mapping->inode)
        has_code |= (--mapping)->executable;
    struct elf_module *binary = has_code ? address_space_binary(space, mapping) : NULL;
    return binary ? elf_module_variable_at(binary, address - mapping->start +
                                                       elf_module_address_of(binary, 0))
                  : NULL;
}
