// The scenes of one report. Those that a toggle would need next are made between keys, and a large
// report keeps no others.
#pragma once

#include "viewer/model/display_tree.h"

// Which scene is meant.
struct outlook {
    struct view_options options;
    bool callers;
};

enum { SCENE_KINDS = 2 * 2 * 2 * 2 * (THREADS_ALL + 1) };

// Starts as {0}. All calls are for one ledger, and for one filter between two scene_cache_drop.
struct scene_cache {
    struct scene *slots[SCENE_KINDS];
};

// Finishes the scene if need be. It holds until a call for another outlook.
struct scene *scene_cache_get(struct scene_cache *cache, const struct ledger *ledger,
                              struct outlook outlook);
// Takes one short step of what there is to do while `shown` is on the screen.
void scene_cache_prepare(struct scene_cache *cache, const struct ledger *ledger,
                         struct outlook shown);
bool scene_cache_is_prepared(const struct scene_cache *cache, const struct ledger *ledger,
                             struct outlook shown);
void scene_cache_drop(struct scene_cache *cache, bool only_filtered);
