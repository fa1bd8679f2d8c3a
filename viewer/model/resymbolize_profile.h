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
void late_weights_rename(struct profile *profile, renaming_list renamings);

// Gives `tree` the samples of the ledger's tree, whose nodes went to `moved`.
void late_weights_move(struct tree *tree, const struct ledger *ledger, const node_id *moved);
