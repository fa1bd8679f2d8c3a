// How atp-dump has a host without an agent take a snapshot:
//   atp-agent OPTION JOB_ID SEARCH REQUEST
// prints the mark and then a packed part. SEARCH is for find_ranks, and REQUEST is encoded.
#pragma once

#define AGENTLESS_SNAPSHOT_OPTION "--snapshot"
#define AGENTLESS_SNAPSHOT_MARK "\nATP part follows\n"
