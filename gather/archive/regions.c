#include "gather/archive/regions.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "gather/symbols/pc_cache.h"
#include "tree-merge/model/intern.h"

static ARRAY(struct known_binary {
    char *path;
    int64_t modified;
    struct elf_module *binary;
}) binaries;

// One that has been built again since the job would give wrong lines.
static struct elf_module *open_binary(const struct code_block *code) {
    ARRAY_EACH (known, binaries)
        if (known->modified == code->modified && strcmp(known->path, code->path) == 0)
            return known->binary;
    struct stat status;
    bool is_same = stat(code->path, &status) == 0 && S_ISREG(status.st_mode) &&
                   status.st_mtime == code->modified;
    struct elf_module *binary =
        elf_module_open(code->path, is_same ? open(code->path, O_RDONLY | O_CLOEXEC) : -1);
    *ARRAY_ADD(binaries) = (struct known_binary){text_copy(code->path), code->modified, binary};
    return binary;
}

static struct region describe(const struct site_table *table, uint64_t key) {
    uint64_t address = key_site(key) - 1;
    ARRAY_EACH (entry, table->code) {
        const struct code_block *code = *entry;
        if (address < code->start || address >= code->end)
            continue;
        struct elf_module *binary = open_binary(code);
        uint64_t linked = elf_module_address_of(binary, address - code->start + code->offset);
        const frame_list *frames = pc_frames(pc_cache_find(binary, linked));
        const struct frame *frame = &frames->items[frames->count - 1];
        return (struct region){key_call(key), frame->file, intern(frame_name(frame).text),
                               frame->line};
    }
    return (struct region){key_call(key)};
}

static uint32_t add_region(struct job_trace *trace, struct region region) {
    uint64_t hash = hash_mix(hash_mix(region.call, (uintptr_t)region.function), region.line);
    for (size_t cursor = 0, at; hash_index_next(&trace->region_index, hash, &cursor, &at);) {
        const struct region *known = &trace->regions.items[at];
        if (known->call == region.call && known->file == region.file &&
            known->function == region.function && known->line == region.line)
            return at;
    }
    hash_index_add(&trace->region_index, hash, trace->regions.count);
    *ARRAY_ADD(trace->regions) = region;
    return trace->regions.count - 1;
}

uint32_t regions_find(struct job_trace *trace, struct site_table *table, uint64_t key) {
    for (size_t cursor = 0, at; hash_index_next(&table->by_key, hash_mix(0, key), &cursor, &at);)
        if (table->sites.items[at].key == key)
            return table->sites.items[at].region;
    uint32_t region = add_region(trace, describe(table, key));
    hash_index_add(&table->by_key, hash_mix(0, key), table->sites.count);
    *ARRAY_ADD(table->sites) = (struct known_site){key, region};
    return region;
}

void site_table_release(struct site_table *table) {
    free(table->code.items);
    free(table->sites.items);
    hash_index_release(&table->by_key);
}
