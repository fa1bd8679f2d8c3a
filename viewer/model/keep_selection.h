// Keeping the user's place from one report of a job to the next.
#pragma once

#include "viewer/model/browser.h"

// Folds the same paths. The cursor follows its rank, and stays on its frame if the rank is still
// inside that. The report of `earlier` may be gone.
void keep_selection(struct browser *browser, const struct browser *earlier);
