// Making atp-run Open MPI's fork agent: the command through which it starts each rank. A fork agent
// of the user's own then runs inside atp-run.
#pragma once

// The first argument of atp-run as a fork agent, and the second if the user's own follows.
#define RANK_OPTION "--as-rank"
#define OWN_AGENT_OPTION "--own-agent"

// Sets the variables that name the fork agent. If `words`, the command that atp-run is to run,
// gives a launcher one, that word is replaced by one that is never freed.
void fork_agent_install(char **words);
// Leaves only the user's own fork agent in those variables.
void fork_agent_uninstall(void);
