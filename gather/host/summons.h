// Slurm kills a step whose PMIx client dies, so agents there do not keep one to listen with. Where
// hosts share no directory, the sender of a request has the scheduler run the agent's program on
// all of them instead, which tells each agent to connect for that one request.
#pragma once

#include "common/launch.h"

#define SUMMONS_OPTION "--summon"

// Does not wait. The caller has to reap a child.
void summons_send(const struct launch *launch, uint32_t number);
// What that runs on each host, with the two words after the option. Returns an exit status.
int summons_deliver(const char *key, const char *number);
// The request's number in such a message, without its first byte; or 0.
uint32_t summons_read(const char *body, size_t size);
