// Deadlocks that come of a message with the wrong tag.
#pragma once

#include "tree-merge/analysis/finding.h"

#define ANY_SENDER "the deadlock is certain, but any one sender could have ended it"

// A rank of the knot waits for one sender, which has sent it something else.
bool find_wrong_tag(const struct knot *knot, struct finding *finding);

// It waits for any sender, and all that it is offered has other tags.
bool find_wrong_offer(const struct knot *knot, struct finding *finding);
