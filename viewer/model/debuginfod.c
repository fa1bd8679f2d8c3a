#include "viewer/model/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "common/error.h"
#include "common/text.h"

// elfutils' client is loaded only when it is needed, since it brings curl and a TLS library along.
#define CLIENT_LIBRARY "libdebuginfod.so.1"

static struct {
    void *handle;
    int (*find)(void *handle, const char *build_id, int size, char **path);
} client;

static const char *unannounced_module;

bool debuginfod_is_wanted(void) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && *servers;
}

// The client does not call this for a file that it has in its cache.
static int announce(void *handle, long done, long total) {
    if (unannounced_module && done > 0)
        error_print(0, "fetching the debug information of %s", unannounced_module);
    if (done > 0)
        unannounced_module = NULL;
    return 0;
}

static bool connect_client(void) {
    static bool has_tried;
    if (has_tried)
        return client.handle;
    has_tried = true;
    void *library = dlopen(CLIENT_LIBRARY, RTLD_NOW);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    void (*set_progress)(void *, int (*)(void *, long, long)) =
        library ? dlsym(library, "debuginfod_set_progressfn") : NULL;
    client.find = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    client.handle = begin && set_progress && client.find ? begin() : NULL;
    if (client.handle)
        set_progress(client.handle, announce);
    else
        error_print(0, "cannot use DEBUGINFOD_URLS: install elfutils' " CLIENT_LIBRARY);
    return client.handle;
}

// A server that cannot be reached is not waited for again.
int debuginfod_fetch(const char *build_id, const char *module) {
    static bool has_failed;
    bool is_hexadecimal = !build_id[strspn(build_id, "0123456789abcdef")];
    if (has_failed || !is_hexadecimal || !debuginfod_is_wanted() || !connect_client())
        return -1;
    unannounced_module = text_basename(module);
    int descriptor = client.find(client.handle, build_id, 0, NULL);
    has_failed = descriptor < 0 && descriptor != -ENOENT;
    if (has_failed)
        error_print(0, "cannot fetch the debug information of %s from DEBUGINFOD_URLS: %s",
                    text_basename(module), strerror(-descriptor));
    return descriptor < 0 ? -1 : descriptor;
}
