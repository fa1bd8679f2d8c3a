// Ctrl-C, and its like, while agents work for atp-dump. They must be told before atp-dump ends.
#pragma once

#include <stdbool.h>

// From now on such a signal is only noted. One that is ignored stays so.
void interrupt_defer(void);
bool interrupt_is_pending(void);
// Ends the program by the signal, if one has come. Otherwise later ones end it at once again.
void interrupt_deliver(void);
