// The union of scattered rank sets, by way of a bitmap. rankset_union chooses it.
#pragma once

#include "tree-merge/rankset/rankset.h"

// Whether several of the sets have so many runs that a bitmap is faster than merging them.
bool rankset_suit_bitmap(rankset *const *sets, size_t count);
rankset *rankset_union_by_bitmap(rankset *const *sets, size_t count);
