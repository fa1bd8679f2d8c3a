// The display trees of one report. Those that the user may ask for next are made between key
// presses, and a large report keeps no others.
#pragma once

#include "viewer/model/display_tree.h"

// Which display tree is meant.
struct display_key {
    struct view_options options;
    bool callers;
};

enum { DISPLAY_KINDS = 2 * 2 * 2 * 2 * (THREADS_ALL + 1) };

// Starts as {0}. All calls are for one report. Call display_cache_drop when the filter changes.
struct display_cache {
    struct display_tree *slots[DISPLAY_KINDS];
};

// Finishes the display tree if need be. It holds until a call for another tree.
struct display_tree *display_cache_get(struct display_cache *cache,
                                       const struct self_samples *self_samples,
                                       struct display_key key);
// Takes one short step of what there is to do while `shown` is on the screen.
void display_cache_prepare(struct display_cache *cache, const struct self_samples *self_samples,
                           struct display_key shown);
bool display_cache_is_prepared(const struct display_cache *cache,
                               const struct self_samples *self_samples, struct display_key shown);
void display_cache_drop(struct display_cache *cache, bool only_filtered);
