// What the two readers of archive.h share.
#pragma once

#include <otf2/otf2.h>

// Prepares this forked process, and opens the archive. NULL if that fails.
OTF2_Reader *archive_open(const char *anchor);

// From now on this process has ample CPU time to read so many bytes, and dies when that is used up.
// A damaged count can keep the library busy for minutes.
void archive_allow_time_for(uint64_t bytes);
