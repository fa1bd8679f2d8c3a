// The one table that binds the keys and fills the help. The manual is tested against it.
#pragma once

#include "viewer/ui/viewer.h"

// Ends with a NULL help.
extern const struct key_binding key_table[];

// NULL if the key does nothing.
const struct key_binding *keys_find(const char *key);
// The same in the table that is in force, which may be the timeline's.
const struct key_binding *keys_find_current(const struct viewer *viewer, const char *key);
void keys_press(struct viewer *viewer, const char *key);

// What the last line suggests.
struct hint {
    const char *key, *label;
    bool (*applies)(const struct viewer *viewer);
};
// The most useful first. Ends with a NULL key.
extern const struct hint hint_table[];
