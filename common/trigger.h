// What set off a report.
#pragma once

#include <stdbool.h>

// When parts disagree the earliest here wins, since it tends to cause the later ones.
enum trigger {
    TRIGGER_CRASH,
    TRIGGER_KILLED,
    TRIGGER_ABORT,
    TRIGGER_EXIT,
    TRIGGER_TERMINATED,
    TRIGGER_TIMEOUT,
    TRIGGER_PROFILE,
    TRIGGER_REQUEST,
    TRIGGER_COUNT
};

const char *trigger_name(enum trigger trigger);
bool trigger_parse(const char *name, enum trigger *trigger);

// Whether a rank has failed, as opposed to the job being looked at or stopped from outside.
static inline bool trigger_is_failure(enum trigger trigger) {
    return trigger <= TRIGGER_EXIT;
}
