// Proving that the application's handler for a fault waits for a lock that nobody can release.
#pragma once

#include "gather/inspect/rank_capture.h"

// False unless that is certain. It disturbs no thread unless the handler sleeps on a lock.
bool handler_waits_for_itself(const struct target *target, const struct handled_fault *handled);
