// The union of scattered rank sets, by way of a bitmap. rankset_union chooses it.
#pragma once

#include "tree-merge/rankset/rankset.h"

// Whether several of the sets have so many runs that a bitmap is faster than merging them.
bool rankset_bitmap_is_faster(rankset *const *sets, size_t count);
rankset *rankset_bitmap_union(rankset *const *sets, size_t count);
