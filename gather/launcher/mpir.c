// The MPIR process table, which a launcher keeps in its memory for debuggers.
#include <gelf.h>

#include "common/launch.h"
#include "gather/inspect/address_space.h"
#include "gather/launcher/rank_locations.h"
#include "gather/symbols/symtab.h"

// MPIR_PROCDESC of the MPIR Process Acquisition Interface. The strings are the launcher's
// addresses.
struct mpir_process {
    uint64_t host_name, executable_name;
    int pid;
};

// The address of a variable that the file which is mapped at `start` exports, or 0.
static uint64_t find_in_file(struct address_space *space, const struct mapping *start,
                             const char *name) {
    struct elf_module *binary = address_space_binary(space, start);
    struct symtab table;
    if (!binary || !symtab_load(&table, binary->elf, SHT_DYNSYM))
        return 0;
    for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++)
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < table.names_size &&
            strcmp(table.names + symbol->st_name, name) == 0)
            return start->start + symbol->st_value - elf_module_address_of(binary, 0);
    return 0;
}

// The program is mapped first, and its copy of a library's variable is the one in use.
static bool read_variable(struct address_space *space, const char *library, const char *name,
                          void *value, size_t size) {
    const struct mapping *mapped = address_space_file(space, library);
    uint64_t address = space->mappings.count ? find_in_file(space, space->mappings.items, name) : 0;
    if (!address && mapped)
        address = find_in_file(space, mapped, name);
    return address && address_space_read(space, address, value, size) == size;
}

static bool find_table(pid_t launcher, const char *library, uint64_t *address, uint32_t *count) {
    AUTO(address_space_release) struct address_space space;
    return address_space_open(&space, launcher) &&
           read_variable(&space, library, "MPIR_proctable", address, sizeof *address) &&
           read_variable(&space, library, "MPIR_proctable_size", count, sizeof *count) &&
           *count <= RANK_LIMIT;
}

char *mpir_read_table(pid_t launcher, const char *library) {
    uint64_t address;
    uint32_t count;
    if (!find_table(launcher, library, &address, &count))
        return text_copy("");
    AUTO_FREE struct mpir_process *table = NEW(struct mpir_process, count);
    size_t size = count * sizeof *table;
    if (process_read(launcher, address, table, size) != size)
        return text_copy("");
    struct buffer lines = {0};
    for (uint32_t rank = 0; rank < count; rank++) {
        char host[256] = "";
        process_read(launcher, table[rank].host_name, host, sizeof host - 1);
        buffer_format(&lines, "%u %d %s\n", rank, table[rank].pid, host);
    }
    return buffer_take(&lines);
}
