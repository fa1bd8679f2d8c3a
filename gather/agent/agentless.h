// A snapshot of one host's ranks by a process that atp-dump has started there, with no agent.
#pragma once

#include "gather/protocol/agentless.h"

// Takes the arguments after AGENTLESS_SNAPSHOT_OPTION, and returns the exit status.
int agentless_snapshot(const char *job_id, const char *search, char *encoded_request);
