// Communicators, put together from what each member has said of itself. The two sides of an
// intercommunicator make one, the second after the first.
#pragma once

#include "gather/archive/trace.h"

uint32_t comms_find(struct job_trace *trace, uint64_t id);
// `side` is ANY_RANK unless it is an intercommunicator. `name` may be empty.
void comms_add_member(struct job_trace *trace, uint64_t id, struct member member, const char *name);
// Puts the members in order. None may be added after that.
void comms_finish(struct job_trace *trace);

// A rank's place in the communicator. One whose own word has been lost gets the next free place.
uint32_t comm_place(struct traced_comm *comm, uint32_t rank);
// The rank that `asker` knows by this number, or NO_RANK.
int32_t comm_member_rank(struct traced_comm *comm, uint32_t asker, int32_t member);
