// Noticing modules as they are loaded, after their relocation and before their constructors.
//
// A wrapper of dlopen would become its caller, whose RUNPATH and $ORIGIN decide what is found. But
// glibc's crti.o gives every module an _init that calls __gmon_start__ if anything defines it, for
// the sake of gprof. So libatp defines it. The loader relocates all modules of a program, or of one
// dlopen, before it runs the first _init.
#pragma once

#include <link.h>

#define LOAD_HOOK_NAME "__gmon_start__"
__attribute__((visibility("default"))) void load_hook(void) __asm__(LOAD_HOOK_NAME);

// If modules have been loaded since the last call, calls `on_load` while the list of modules cannot
// change. That list runs from `first`. The new ones are among those from `recent` to its end.
typedef void load_handler(const struct link_map *first, const struct link_map *recent);
void load_watch_poll(load_handler *on_load);

// Calls the __gmon_start__ that the module would have called without libatp, if there is one.
void load_watch_pass_on(void);
