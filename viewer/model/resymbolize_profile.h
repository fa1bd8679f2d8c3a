// Carrying a profile over to a tree whose frames have been given better names.
#pragma once

#include "tree-merge/analysis/self_samples.h"

// What the measures call a function, and what they are to call it. Both are interned.
struct renaming {
    const char *from, *to;
};
typedef ARRAY(struct renaming) renaming_list;

// Sorts the list. Measures are never joined, since their extremes could not be: where a name is
// taken, the old one stays beside it.
void resymbolize_profile_rename(struct profile *profile, renaming_list renamings);

// Gives `tree` the samples of the old tree in `self_samples`, whose nodes went to `moved`.
void resymbolize_profile_move(struct tree *tree, const struct self_samples *self_samples,
                              const node_id *moved);
