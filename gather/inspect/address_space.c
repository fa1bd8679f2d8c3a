#include "gather/inspect/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"

#define DELETED " (deleted)"

static ARRAY(struct known_file {
    uint64_t device, inode;
    struct elf_module *binary;
}) files;
static ARRAY(struct site *) sites;
static struct hash_index sites_by_address;

// Not strtoull, which would take a tenth of a snapshot's time.
static uint64_t read_hex(char *text, char **end) {
    uint64_t number = 0;
    for (text += *text == ' '; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f');
         text++)
        number = number << 4 | (*text <= '9' ? *text - '0' : *text - 'a' + 10);
    *end = text;
    return number;
}

// Reads "start-end rwxp offset major:minor inode path" and returns the next line.
static char *parse_mapping(char *line, struct mapping *mapping) {
    char *end = strchrnul(line, '\n'), *next = *end ? end + 1 : end;
    *end = '\0';
    mapping->path = "";
    mapping->start = read_hex(line, &line);
    if (end - line < 20)
        return next;
    mapping->end = read_hex(line + 1, &line);
    mapping->readable = line[1] == 'r';
    mapping->writable = line[2] == 'w';
    mapping->executable = line[3] == 'x';
    mapping->offset = read_hex(line + 5, &line);
    mapping->device = read_hex(line, &line) << 32;
    mapping->device |= read_hex(line + 1, &line);
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    return next;
}

bool address_space_open(struct address_space *space, pid_t pid) {
    *space = (struct address_space){.pid = pid};
    struct buffer text = {0};
    bool readable = file_read(proc_path(pid, "maps").text, 256 << 20, &text, NULL);
    space->text = buffer_take(&text);
    for (char *line = space->text; readable && *line;)
        line = parse_mapping(line, ARRAY_ADD(space->mappings));
    if (readable && !space->mappings.count)
        errno = ESRCH;
    return space->mappings.count > 0;
}

void address_space_release(struct address_space *space) {
    free(space->text);
    free(space->mappings.items);
    *space = (struct address_space){0};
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

// The path may name another file by now. map_files leads to the mapped one but needs privileges;
// exe does so for the program itself.
static int open_mapped(pid_t pid, const struct mapping *mapping) {
    struct short_string range =
        short_format("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    int descriptor = open(proc_path(pid, range.text).text, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0)
        return descriptor;
    char program[4096] = "";
    if (readlink(proc_path(pid, "exe").text, program, sizeof program - 1) > 0 &&
        strcmp(program, mapping->path) == 0)
        return open(proc_path(pid, "exe").text, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *inside = text_format("/proc/%d/root%s", pid, mapping->path);
    descriptor = open(inside, O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 ? descriptor : open(mapping->path, O_RDONLY | O_CLOEXEC);
}

static struct elf_module *find_binary(pid_t pid, const struct mapping *mapping) {
    ARRAY_EACH (file, files)
        if (file->device == mapping->device && file->inode == mapping->inode)
            return file->binary;
    size_t length =
        strlen(mapping->path) - (text_ends(mapping->path, DELETED) ? strlen(DELETED) : 0);
    AUTO_FREE char *path = memory_copy(mapping->path, length);
    struct elf_module *binary =
        mapping->inode ? elf_module_open(path, open_mapped(pid, mapping)) : elf_module_open_vdso();
    *ARRAY_ADD(files) = (struct known_file){mapping->device, mapping->inode, binary};
    return binary;
}

struct elf_module *address_space_binary(struct address_space *space,
                                        const struct mapping *mapping) {
    struct mapping *own = &space->mappings.items[mapping - space->mappings.items];
    if (!own->binary && (own->inode || strcmp(own->path, "[vdso]") == 0))
        own->binary = find_binary(space->pid, own);
    return own->binary;
}

struct site *address_space_site(struct address_space *space, uint64_t address) {
    const struct mapping *mapping = address_space_mapping(space, address);
    struct elf_module *binary =
        mapping && mapping->executable ? address_space_binary(space, mapping) : NULL;
    if (!binary)
        return NULL;
    address = elf_module_address_of(binary, address - mapping->start + mapping->offset);
    uint64_t hash = hash_mix((uintptr_t)binary, address);
    for (size_t cursor = 0, at; hash_index_next(&sites_by_address, hash, &cursor, &at);)
        if (sites.items[at]->binary == binary && sites.items[at]->address == address)
            return sites.items[at];
    struct site *site = NEW(struct site, 1);
    *site = (struct site){.binary = binary, .address = address};
    hash_index_add(&sites_by_address, hash, sites.count);
    return *ARRAY_ADD(sites) = site;
}

Dwarf_Frame *site_rules(struct site *site) {
    if (!site->tried_rules)
        site->rules = elf_module_unwind_rules(site->binary, site->address);
    site->tried_rules = true;
    return site->rules;
}

const frame_list *site_frames(struct site *site) {
    if (!site->frames.count)
        symbolize(site->binary, site->address, &site->frames);
    return &site->frames;
}

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    ssize_t length = process_vm_readv(pid, &(struct iovec){bytes, size}, 1,
                                      &(struct iovec){(void *)address, size}, 1, 0);
    if (length < 0 && errno != EFAULT && errno != ESRCH) { // a seccomp filter may allow only this
        AUTO_CLOSE int memory = open(proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);
        length = pread(memory, bytes, size, (off_t)address);
    }
    return MAX(length, 0);
}
