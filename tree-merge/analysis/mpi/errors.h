// Explains an error that MPI has reported, or died of, by the ranks' records.
#pragma once

#include "tree-merge/model/report.h"

// Fills `cause` if two threads of a member have been in collectives of `comm` at once.
bool concurrent_collectives_find(const struct report *report, uint64_t comm, struct cause *cause);

// Adds a cause to the report if the records explain the failure. Returns it, or NULL.
const struct cause *mpi_error_explain(struct report *report, const struct failure *failure);
