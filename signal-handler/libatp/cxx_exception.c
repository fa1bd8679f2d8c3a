#include "signal-handler/libatp/cxx_exception.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/text.h"
#include "signal-handler/libatp/state.h"

// As the Itanium C++ ABI lays them out.
struct type_info {
    const void *methods;
    const char *name;
};
struct exception {
    const struct {
        void *destructors[2];
        const char *(*what)(const struct exception *self);
    } * methods;
};

static char text[sizeof rank.shm->message];
static PER_THREAD bool has_text;

const char *cxx_exception_text(void) {
    return has_text ? text : NULL;
}

// Does what `catch (const std::exception &e) { e.what(); }` does.
static const char *ask_what(void *runtime, const struct type_info *type) {
    void (*current)(void **result) = dlsym(runtime, "_ZSt17current_exceptionv");
    const struct type_info *base = dlsym(runtime, "_ZTISt9exception");
    bool (*catches)(const struct type_info *, const struct type_info *, void **, unsigned) =
        dlsym(runtime, "_ZNK10__cxxabiv117__class_type_info10__do_catchEPKSt9type_infoPPvj");
    void *thrown = NULL;
    if (current && base && catches)
        current(&thrown);
    const struct exception *exception = thrown && catches(base, type, &thrown, 1) ? thrown : NULL;
    return exception ? exception->methods->what(exception) : NULL;
}

static void ask_runtime(const char *path) {
    void *runtime = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    const struct type_info *(*current_type)(void) =
        runtime ? dlsym(runtime, "__cxa_current_exception_type") : NULL;
    const struct type_info *type = current_type ? current_type() : NULL;
    if (!type)
        return;
    const char *what = ask_what(runtime, type);
    snprintf(text, sizeof text, UNCAUGHT_MARK "%s %s", type->name + (type->name[0] == '*'),
             what ? what : "");
    has_text = true;
}

static void (*next_abort)(void);

__attribute__((constructor)) static void find_abort(void) {
    next_abort = rank_next_symbol("abort");
}

// A signal handler may call abort, and must not meet the loader's lock here. But a call from the
// C++ runtime itself is std::terminate, and _dl_find_object takes no lock.
static const char *runtime_around(void *address) {
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;
    const char *path = _dl_find_object(address, &found) == 0 ? found.dlfo_link_map->l_name : "";
#else
    Dl_info found;
    const char *path = dladdr(address, &found) ? found.dli_fname : "";
#endif
    return text_among(text_basename(path), "libstdc++* libc++abi*") ? path : NULL;
}

EXPORTED void abort(void) {
    const char *runtime = rank_is_active() ? runtime_around(__builtin_return_address(0)) : NULL;
    if (runtime)
        ask_runtime(runtime);
    if (!next_abort)
        find_abort();
    next_abort();
    __builtin_trap();
}
