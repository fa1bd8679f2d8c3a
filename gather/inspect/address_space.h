// The memory and mappings of a process, live or not. Binaries, and all that is worked out about an
// address in one, are shared between processes, so each is opened or looked up once per host.
#pragma once

#include "gather/inspect/live_process.h"
#include "gather/python/reader.h"
#include "gather/symbols/pc_cache.h"

// {0} is an address space with nothing in it.
struct address_space {
    struct process_source source;
    mapping_list mappings;
    char *text;         // holds their paths
    const char *sought; // the last `names` of address_space_file(), and its answer
    const struct mapping *found;
    struct python_runtime python; // set by python_find_runtime()
};

// Fails, with errno set, if the mappings cannot be read. Release the space in either case.
bool address_space_load(struct address_space *space, struct process_source source);
// The same for a live process. `pid` may be that of any thread.
bool address_space_open(struct address_space *space, pid_t pid);
// The same through the first of a live process's threads that has mappings: after pthread_exit,
// the main thread has none. Each failure sets `*denied` to whether the kernel refused.
bool address_space_open_any(struct address_space *space, const thread_list *threads, bool *denied);
void address_space_release(struct address_space *space);

// Returns how many bytes could be read.
size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t size);

const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address);
// The first mapped file whose name is among `names` (text_among), or NULL. `names` must be a
// constant.
const struct mapping *address_space_file(struct address_space *space, const char *names);
// NULL for anonymous memory.
struct elf_module *address_space_binary(struct address_space *space, const struct mapping *mapping);
// NULL if the address is in no binary's code.
struct pc_info *address_space_pc(struct address_space *space, uint64_t address);

// Reads a variable that `library` (as for address_space_file) exports.
bool address_space_read_variable(struct address_space *space, const char *library, const char *name,
                                 void *value, size_t size);
// The raw name of the global or static variable that starts at an address, or NULL.
const char *address_space_variable_name(struct address_space *space, uint64_t address);
