#include "viewer/model/display_cache.h"

// In nodes. Past SMALL_TREE only the display trees that are one key away from the shown one are
// kept, and past LARGE_TREE not even those.
enum { SMALL_TREE = 50000, LARGE_TREE = 500000 };
enum { TOGGLES = 3, NO_SLOT = DISPLAY_KINDS };

// The lowest bit is for the filter.
static size_t slot_of(struct display_key key) {
    struct view_options options = key.options;
    return options.threads << 4 | key.callers << 3 | options.internals << 2 |
           options.by_function << 1 | (options.only != NULL);
}

static struct display_key toggled(struct display_key key, int toggle) {
    key.options.by_function ^= toggle == 0;
    key.options.internals ^= toggle == 1;
    key.options.threads = (key.options.threads + (toggle == 2)) % (THREADS_ALL + 1);
    return key;
}

// An inverted tree may have many more nodes than the report.
static size_t size_of(const struct display_cache *cache, const struct self_samples *self_samples,
                      struct display_key shown) {
    return MAX(self_samples->report->tree.nodes.count, cache->slots[slot_of(shown)]->layout.count);
}

static size_t find_spare(const struct display_cache *cache, size_t size, struct display_key shown) {
    for (size_t slot = 0; size > SMALL_TREE && slot < DISPLAY_KINDS; slot++) {
        bool is_wanted = slot == slot_of(shown);
        for (int toggle = 0; size <= LARGE_TREE && toggle < TOGGLES; toggle++)
            is_wanted |= slot == slot_of(toggled(shown, toggle));
        if (cache->slots[slot] && !is_wanted)
            return slot;
    }
    return NO_SLOT;
}

// TOGGLES if there is none.
static int find_unready(const struct display_cache *cache, size_t size, struct display_key shown) {
    for (int toggle = 0; size <= LARGE_TREE && toggle < TOGGLES; toggle++) {
        const struct display_tree *display = cache->slots[slot_of(toggled(shown, toggle))];
        if (!display || !display_is_ready(display))
            return toggle;
    }
    return TOGGLES;
}

static void build(struct display_cache *cache, const struct self_samples *self_samples,
                  struct display_key key) {
    display_build(&cache->slots[slot_of(key)], self_samples, key.options, key.callers);
}

struct display_tree *display_cache_get(struct display_cache *cache,
                                       const struct self_samples *self_samples,
                                       struct display_key key) {
    struct display_tree *const *slot = &cache->slots[slot_of(key)];
    while (!*slot || !display_is_ready(*slot))
        build(cache, self_samples, key);
    return *slot;
}

void display_cache_prepare(struct display_cache *cache, const struct self_samples *self_samples,
                           struct display_key shown) {
    size_t size = size_of(cache, self_samples, shown), spare = find_spare(cache, size, shown);
    int toggle = find_unready(cache, size, shown);
    if (spare != NO_SLOT)
        display_destroy(&cache->slots[spare]);
    else if (toggle < TOGGLES)
        build(cache, self_samples, toggled(shown, toggle));
}

bool display_cache_is_prepared(const struct display_cache *cache,
                               const struct self_samples *self_samples, struct display_key shown) {
    size_t size = size_of(cache, self_samples, shown);
    return find_spare(cache, size, shown) == NO_SLOT && find_unready(cache, size, shown) == TOGGLES;
}

void display_cache_drop(struct display_cache *cache, bool only_filtered) {
    for (size_t slot = 0; slot < DISPLAY_KINDS; slot++)
        if (slot & 1 || !only_filtered)
            display_destroy(&cache->slots[slot]);
}
