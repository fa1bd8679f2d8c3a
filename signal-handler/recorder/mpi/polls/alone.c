#define THREADED false
#define BIND polls_bind_alone
#include "signal-handler/recorder/mpi/polls/shortcuts.h"
