#define THREADED true
#define BIND polls_bind_threaded
#include "signal-handler/recorder/mpi/polls/shortcuts.h"
