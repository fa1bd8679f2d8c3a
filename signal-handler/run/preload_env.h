// Setting up the environment so that libatp gets into a command and into the ranks that it starts.
#pragma once

#include "common/error.h"

// Adds libatp to LD_PRELOAD, beside what is there.
bool preload_library(struct error *error);
// Takes it out again. Returns whether it was there.
bool preload_remove_library(void);

// The settings in one word that needs no quoting. The caller frees it.
char *preload_pack_settings(void);
// Sets those of them that are not set.
void preload_unpack_settings(const char *packed);

// Has the launchers that do not pass their environment to other hosts take the settings there.
void preload_send(void);
// In a rank of such a launcher: takes up the settings.
void preload_receive(void);

// Has those launchers take a variable to the ranks, under another name. NULL withdraws it.
void preload_forward(const char *variable, const char *value);
// The value that was forwarded, or NULL.
const char *preload_forwarded(const char *variable);
