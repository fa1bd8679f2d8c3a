// The line on which the user types a search, a filter or a rank.
#pragma once

#include "viewer/panes/viewer_state.h"

// Answers a key while the prompt is open.
void prompt_edit(struct viewer *viewer, const char *key);
