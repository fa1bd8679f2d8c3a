#include "signal-handler/run/preload_env.h"

#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "common/launch.h"
#include "common/memory.h"
#include "common/settings.h"

static void add_to_list(const char *variable, const char *item, bool in_front) {
    const char *list = getenv(variable);
    if (list && strstr(list, item))
        return;
    AUTO_FREE char *longer = !list || !*list ? text_copy(item)
                             : in_front      ? text_format("%s:%s", item, list)
                                             : text_format("%s:%s", list, item);
    setenv(variable, longer, true);
}

bool preload_library(struct error *error) {
    AUTO_FREE char *directory = path_beside_program(BIN_TO_LIB);
    AUTO_FREE char *library = text_format("%s/" LIBRARY_NAME, directory);
    if (access(library, R_OK) != 0)
        return error_system(error, "cannot read %s", library);
    if (strpbrk(directory, ":;$"))
        return error_set(error, "the loader cannot use %s: move ATP to a path without : ; or $",
                         directory);
    // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not. The link in the private
    // directory keeps other libraries of the same prefix off the search path.
    if (strchr(directory, ' ')) {
        AUTO_FREE char *private = text_format("%s/atp", directory);
        add_to_list("LD_LIBRARY_PATH", private, false);
    }
    add_to_list("LD_PRELOAD", strchr(directory, ' ') ? LIBRARY_NAME : library, true);
    add_to_list("ASAN_OPTIONS", ASAN_ALLOWS_PRELOAD, true);
    return true;
}

bool preload_remove_library(void) {
    const char *list = getenv("LD_PRELOAD");
    AUTO_FREE char *items = text_copy(list ? list : "");
    AUTO(buffer_release) struct buffer others = {0};
    bool found = false;
    for (char *rest = items, *item; (item = strsep(&rest, ": "));)
        if (text_starts(text_basename(item), "libatp.so"))
            found = true;
        else if (*item)
            buffer_format(&others, "%s%s", others.size ? ":" : "", item);
    if (others.size)
        setenv("LD_PRELOAD", others.data, true);
    else
        unsetenv("LD_PRELOAD");
    return found;
}

void preload_forward(const char *variable, const char *value) {
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const char *prefix = launcher_injection(each)->forwarded_prefix;
        if (prefix && value)
            setenv(short_format("%s%s", prefix, variable).text, value, true);
        else if (prefix)
            unsetenv(short_format("%s%s", prefix, variable).text);
    }
}

const char *preload_forwarded(const char *variable) {
    const char *value = NULL;
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT && !value; each++) {
        const char *prefix = launcher_injection(each)->forwarded_prefix;
        value = prefix ? getenv(short_format("%s%s", prefix, variable).text) : NULL;
    }
    return value;
}

static void forward(const char *variable) {
    preload_forward(variable, getenv(variable));
}

static void receive(const char *variable) {
    const char *value = preload_forwarded(variable);
    if (value)
        setenv(variable, value, false);
}

static void for_each_setting(void (*act)(const char *variable)) {
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        act(setting->variable);
    act(LAUNCH_VARIABLE);
}

static bool is_setting(const char *variable) {
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        if (strcmp(variable, setting->variable) == 0)
            return true;
    return strcmp(variable, LAUNCH_VARIABLE) == 0;
}

// "NAME=HEX,NAME=HEX,"
char *preload_pack_settings(void) {
    struct buffer packed = {0};
    for (char **entry = environ; *entry; entry++) {
        struct short_string name = short_format("%.*s", (int)strcspn(*entry, "="), *entry);
        const char *value = is_setting(name.text) ? getenv(name.text) : NULL;
        if (!value)
            continue;
        buffer_format(&packed, "%s=", name.text);
        for (; *value; value++)
            buffer_format(&packed, "%02x", (unsigned char)*value);
        buffer_add(&packed, ",");
    }
    return buffer_take(&packed);
}

void preload_unpack_settings(const char *packed) {
    AUTO_FREE char *copy = text_copy(packed);
    for (char *rest = copy, *hex; (hex = strsep(&rest, ","));) {
        const char *name = strsep(&hex, "=");
        if (!hex || !is_setting(name))
            continue;
        char *value = hex, *end = hex;
        for (; hex[0] && hex[1]; hex += 2)
            *end++ = (char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        *end = '\0';
        setenv(name, value, false);
    }
}

void preload_send(void) {
    for_each_setting(forward);
    AUTO_FREE char *packed = preload_pack_settings();
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++)
        if (launcher_injection(each)->daemon_variable)
            setenv(launcher_injection(each)->daemon_variable, packed, true);
}

void preload_receive(void) {
    for_each_setting(receive);
    for (enum launcher each = FIRST_LAUNCHER; each < LAUNCHER_COUNT; each++) {
        const char *variable = launcher_injection(each)->daemon_variable;
        const char *packed = variable ? getenv(variable) : NULL;
        if (packed && !getenv("ATP_ENABLED"))
            preload_unpack_settings(packed);
    }
}
