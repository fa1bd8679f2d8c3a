// A core file as a process source.
#pragma once

#include "gather/postmortem/core_file.h"

// What the core leaves out of a binary, such as its strings, is read from that binary. The core
// must outlive the address spaces that use it.
struct process_source core_source(struct core_file *core);
