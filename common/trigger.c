#include "common/trigger.h"

#include <string.h>

const char *trigger_name(enum trigger trigger) {
    static const char *const names[TRIGGER_COUNT] = {
        [TRIGGER_CRASH] = "crash",           [TRIGGER_KILLED] = "killed",
        [TRIGGER_ABORT] = "abort",           [TRIGGER_EXIT] = "exit",
        [TRIGGER_TERMINATED] = "terminated", [TRIGGER_TIMEOUT] = "timeout",
        [TRIGGER_PROFILE] = "profile",       [TRIGGER_REQUEST] = "request",
    };
    return names[trigger];
}

bool trigger_parse(const char *name, enum trigger *trigger) {
    for (enum trigger candidate = 0; candidate < TRIGGER_COUNT; candidate++)
        if (strcmp(name, trigger_name(candidate)) == 0) {
            *trigger = candidate;
            return true;
        }
    return false;
}
