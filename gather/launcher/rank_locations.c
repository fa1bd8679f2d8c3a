#include "gather/launcher/rank_locations.h"

#include "common/launch.h"
#include "common/memory.h"

// The other sources give hosts but no table.
static char *(*const table_readers[RANK_SOURCE_COUNT])(pid_t launcher, const char *library) = {
    [RANKS_FROM_MPIR_TABLE] = mpir_read_table,
    [RANKS_FROM_PMIX_TOOL] = pmix_tool_read_table,
};

// Many launchers are called mpirun, so the way of each is tried.
char *rank_locations_table(pid_t launcher) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const struct launcher_discovery *discovery = launcher_discovery(each);
        if (!table_readers[discovery->source])
            continue;
        AUTO_FREE char *table = table_readers[discovery->source](launcher, discovery->library);
        if (*table)
            return TAKE(table);
    }
    return text_copy("");
}
