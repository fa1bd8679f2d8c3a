#include "signal-handler/recorder/state.h"

struct recorder_state recorder;
