// The MPIR process table, which a launcher keeps in its memory for debuggers.
#include "common/launch.h"
#include "gather/inspect/address_space.h"
#include "gather/launcher/rank_locations.h"

// MPIR_PROCDESC of the MPIR Process Acquisition Interface. The strings are the launcher's
// addresses.
struct mpir_process {
    uint64_t host_name, executable_name;
    int pid;
};

static bool find_table(pid_t launcher, const char *library, uint64_t *address, uint32_t *count) {
    AUTO(address_space_release) struct address_space space;
    return address_space_open(&space, launcher) &&
           address_space_read_variable(&space, library, "MPIR_proctable", address,
                                       sizeof *address) &&
           address_space_read_variable(&space, library, "MPIR_proctable_size", count,
                                       sizeof *count) &&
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
