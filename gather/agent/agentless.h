// A snapshot of one host's ranks by a process that atp-dump has started there, with no agent.
#pragma once

// atp-agent OPTION JOB_ID SEARCH BELL prints the mark and then a packed part.
#define AGENTLESS_SNAPSHOT_OPTION "--snapshot"
#define AGENTLESS_SNAPSHOT_MARK "\nATP part follows\n"

// `search` is for find_ranks, and `order` is an encoded request. Returns the exit status.
int agentless_snapshot(const char *job_id, const char *search, char *order);
