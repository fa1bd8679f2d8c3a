// The agent: one per job and host. It waits for its ranks and for other hosts' requests, tells the
// policy what has happened, and carries out what that decides.
#pragma once

// Serves the listening socket until this host's ranks are gone and their part is delivered.
void agent_serve(int listener);
