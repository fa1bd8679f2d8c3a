// Says what is known of a rank that has gone without a word to its agent.
#pragma once

#include "gather/host/local_ranks.h"

struct failure vanished_rank_describe(const struct local_ranks *ranks,
                                      const struct local_rank *rank);
