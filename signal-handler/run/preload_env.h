// Setting up the environment so that libatp gets into a command and into the ranks that it starts.
#pragma once

#include "common/error.h"

// Adds libatp to LD_PRELOAD, beside what is there.
bool preload_library(struct error *error);

// Has the launchers that do not pass their environment to other hosts start each rank through
// `atp-run RANK_OPTION`, and forwards the settings there.
void preload_through_launchers(void);
#define RANK_OPTION "--as-rank"

// In a rank started that way: takes up the settings that were forwarded.
void preload_receive(void);

// Has those launchers take a variable to the ranks, under another name. NULL withdraws it.
void preload_forward(const char *variable, const char *value);
// The value that was forwarded, or NULL.
const char *preload_forwarded(const char *variable);
