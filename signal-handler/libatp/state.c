#include "signal-handler/libatp/state.h"

#include <dlfcn.h>

struct rank rank;

void *rank_next_symbol(const char *name) {
    void *symbol = dlsym(RTLD_NEXT, name);
    if (!symbol)
        dlerror(); // the application must not find our error there
    return symbol;
}
