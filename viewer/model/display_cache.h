// The display trees of one report. Those that a toggle would need next are made between keys, and a
// large report keeps no others.
#pragma once

#include "viewer/model/display_tree.h"

// Which display tree is meant.
struct outlook {
    struct view_options options;
    bool callers;
};

enum { DISPLAY_KINDS = 2 * 2 * 2 * 2 * (THREADS_ALL + 1) };

// Starts as {0}. All calls are for one ledger, and for one filter between two display_cache_drop.
struct display_cache {
    struct display_tree *slots[DISPLAY_KINDS];
};

// Finishes the display tree if need be. It holds until a call for another outlook.
struct display_tree *display_cache_get(struct display_cache *cache,
                                       const struct self_samples *self_samples,
                                       struct outlook outlook);
// Takes one short step of what there is to do while `shown` is on the screen.
void display_cache_prepare(struct display_cache *cache, const struct self_samples *self_samples,
                           struct outlook shown);
bool display_cache_is_prepared(const struct display_cache *cache,
                               const struct self_samples *self_samples, struct outlook shown);
void display_cache_drop(struct display_cache *cache, bool only_filtered);
