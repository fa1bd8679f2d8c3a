#include "signal-handler/libatp/loader/load_watch.h"

#include <stddef.h>

#include "signal-handler/libatp/loader/patch.h"

// The first other definition of the hook among the modules that the program starts with.
struct other_hook {
    bool is_known;
    void (*function)(void);
    struct loaded_elf module, own_module;
};

static const struct other_hook *other_hook(void) {
    static struct other_hook other;
    for (const struct link_map *map = _r_debug.r_map; map && !other.is_known; map = map->l_next) {
        if (loaded_elf_is_own(map)) {
            other.own_module = loaded_elf_of(map);
        } else if (!other.function) {
            other.module = loaded_elf_of(map);
            other.function = loaded_elf_symbol(other.module, LOAD_HOOK_NAME);
        }
    }
    other.is_known = true;
    return &other;
}

void load_watch_pass_on(void) {
    if (other_hook()->function)
        other_hook()->function();
}

// A program built with -pg has a definition of its own, which the loader finds first.
static void take_hook_over(void) {
    const struct other_hook *other = other_hook();
    if (!other->function)
        return;
    struct patch patch = {0};
    patch_definition(&patch, other->module, loaded_elf_definition(other->module, LOAD_HOOK_NAME),
                     loaded_elf_symbol(other->own_module, LOAD_HOOK_NAME));
    patch_finish(&patch);
}

// The loader appends to its list.
static const struct link_map *last_modules(unsigned long long count) {
    const struct link_map *map = _r_debug.r_map;
    while (map->l_next)
        map = map->l_next;
    while (--count && map->l_prev)
        map = map->l_prev;
    return map;
}

static int compare_counts(struct dl_phdr_info *module, size_t size, void *on_load) {
    static unsigned long long seen;
    unsigned long long added = module->dlpi_adds - seen;
    if (!seen)
        take_hook_over();
    seen = module->dlpi_adds;
    if (added)
        ((load_handler *)on_load)(_r_debug.r_map, last_modules(added));
    return true;
}

void load_watch_poll(load_handler *on_load) {
    dl_iterate_phdr(compare_counts, on_load);
}
