// The agent: one per job and host. It waits for ranks to join, for one to fail, and for requests.
#pragma once

// Serves the listening socket until this host's ranks are gone and their part is delivered.
void agent_serve(int listener);
