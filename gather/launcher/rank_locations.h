// Asking a launcher on this host where its ranks are, for a job that runs without ATP.
#pragma once

#include <sys/types.h>

#include "common/text.h"

// The launcher's process table: a line "RANK PID HOST" for each rank. Empty if it has none that can
// be read. The caller frees it.
char *rank_locations_table(pid_t launcher);

// The same in one way each; see enum rank_source. `library` is from the launcher's row.
char *mpir_read_table(pid_t launcher, const char *library);
char *pmix_tool_read_table(pid_t launcher, const char *library);

// For any launcher: writes the hosts that are connected to it, one to a line, and returns the
// port that their daemons have on their command lines, or 0.
unsigned tcp_peers_find(pid_t launcher, struct buffer *hosts);
// Whether that process has a TCP socket that listens on the port.
bool tcp_listens_on(pid_t pid, unsigned port);
