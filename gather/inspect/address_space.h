// Another process's memory and mappings. Binaries, and all that is worked out about an address in
// one, are shared between processes, so each is opened or looked up once per host.
#pragma once

#include <sys/types.h>

#include "gather/symbols/symbolize.h"

struct mapping {
    uint64_t start, end, offset, device, inode;
    bool readable, writable, executable;
    const char *path; // "" if anonymous
    struct elf_module *binary;
};

struct address_space {
    pid_t pid;
    char *text;
    ARRAY(struct mapping) mappings;
    const char *sought; // the last `names` of address_space_file(), and its answer
    const struct mapping *found;
};

// An address in a binary.
struct site {
    struct elf_module *binary;
    uint64_t address;
    bool tried_rules;
    Dwarf_Frame *rules;
    frame_list frames;
};

// `pid` may be that of any thread. Fails, with errno set, if the mappings cannot be read.
bool address_space_open(struct address_space *space, pid_t pid);
void address_space_release(struct address_space *space);

const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address);
// The first mapped file whose name is among `names` (text_among), or NULL. `names` must be a
// constant.
const struct mapping *address_space_file(struct address_space *space, const char *names);
struct elf_module *address_space_binary(struct address_space *space, const struct mapping *mapping);
// NULL if the address is in no file's code. Sites live until the process ends.
struct site *address_space_site(struct address_space *space, uint64_t address);

Dwarf_Frame *site_rules(struct site *site);
const frame_list *site_frames(struct site *site);

// Returns how many bytes could be read.
size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size);
