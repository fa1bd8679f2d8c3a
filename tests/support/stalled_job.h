// Makes the report of a stalled job by hand. Peers are given as distances from the ranks. A pointer
// that is returned holds until the next record is added.
#pragma once

#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"

// All ranks are recorded, have stood still, and are in MPI except those `asleep`.
struct report *stalled_job(uint32_t size, const char *asleep);
struct comm_record *stall_add(struct report *report, const char *ranks, struct comm_record record);

// The ranks are in MPI_Recv, or in MPI_Send with a message that has not been received.
struct comm_record *stall_receive(struct report *report, const char *ranks, int peer, int tag);
void stall_send(struct report *report, const char *ranks, int peer, int tag);
// They have a request, and if its kind is a wait they are in MPI_Waitall.
struct comm_record *stall_request(struct report *report, enum record_kind kind, const char *ranks,
                                  int peer, int tag);
// They have been sent a message, and no receive has returned it.
struct comm_record *stall_message(struct report *report, const char *ranks, int peer, int tag);
// They are in this collective of the world. Returns its RECORD_COLLECTIVE, which follows the wait.
enum { STALLED_AT = 100 };
struct comm_record *stall_join(struct report *report, const char *ranks, const char *call);

enum confidence { GUESS, PROVEN, CERTAIN_GUESS, CERTAIN };
// Judges the report, and checks the verdict, also after it has been written and read again.
void stall_expect(struct report *report, const char *suspects, enum confidence confidence,
                  const char *text);
