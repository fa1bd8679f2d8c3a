// ATP's helper programs in lib/atp. They hold the libraries that are too slow to load into every
// agent, and keep the faults and waits of those from the caller.
#pragma once

#include "common/subprocess.h"

// Runs the helper `words[0]` with `input`, which may be NULL, as its standard input, and kills it
// at the deadline. Appends what it has printed. Fails, with the reason, if that is nothing.
bool helper_run(const char *const *words, const struct buffer *input, nanos deadline,
                struct buffer *output, struct error *error);
