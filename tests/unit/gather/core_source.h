// A process source that reads a core file. It trusts the file, so it is only for tests.
#pragma once

#include "gather/inspect/process_source.h"

// `core` must outlive the source. The mapped files must still be where they were.
struct process_source core_source(Elf *core);
