// A snapshot of one host's ranks by a process that atp-dump has started there, with no agent.
#pragma once

// atp-agent OPTION JOB_ID SEARCH BELL prints the mark and then a packed part.
#define LONE_SNAPSHOT_OPTION "--snapshot"
#define LONE_SNAPSHOT_MARK "\nATP part follows\n"

// `search` is for rank_search, and `order` is an encoded bell. Returns the exit status.
int lone_snapshot(const char *job_id, const char *search, char *order);
