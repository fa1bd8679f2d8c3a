// What the two readers of archive.h share.
#pragma once

#include <otf2/otf2.h>

// Prepares this forked process, and opens the archive. NULL if that fails.
OTF2_Reader *archive_open(const char *anchor);
