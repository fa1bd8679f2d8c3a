// Where curses finds its descriptions of terminals.
#pragma once

#include <stdlib.h>

// The ncurses in the archive of scripts/package knows only the folder in which it was built.
static inline void terminfo_search_system(void) {
    setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
}
