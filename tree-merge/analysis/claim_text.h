// Puts claims into words. A sentence says nothing that its claim does not.
#pragma once

#include "tree-merge/model/report.h"

// Writes the report's causes, with `separator` between them.
void causes_write(const struct report *report, const char *separator, struct buffer *out);

// Phrases for the sentences.

// "MPI_Send at a.c:30 in solve", or "comm.send (MPI_Send) at a.py:30 in solve".
struct short_string claim_call_phrase(const struct claim *claim);
// "tag 7, 64 bytes, on communicator 'rows'": whatever is known. The world goes without saying.
struct short_string claim_envelope_phrase(const struct report *report, const struct claim *claim);
