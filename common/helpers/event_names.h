// The names of --counters, and what perf_event_open wants for each. perf's generic names are known
// here, and the helper atp-events asks libpfm4 about any other.
#pragma once

#include "common/error.h"
#include "common/memory.h"
#include "common/text.h"

enum { EVENT_LIMIT = 16, EVENT_NAME_LIMIT = 127 };

struct event_code {
    uint32_t type;
    uint64_t config, config1, config2;
    bool excludes_user, excludes_kernel;
};

struct named_event {
    char name[EVENT_NAME_LIMIT + 1];
    enum {
        EVENT_UNKNOWN,
        EVENT_ELSEWHERE, // of some processor, but not of this one
        EVENT_ENCODED,
    } state;
    struct event_code code;
    struct short_string problem; // unless it is encoded
};
typedef ARRAY(struct named_event) event_list;

// Appends the names between the commas of `list`, each once, and looks none of them up.
bool event_names_split(const char *list, event_list *events, struct error *error);
void event_names_encode(event_list events);
// Fails unless every name is that of an event on some machine. This one may be a login node.
bool event_names_check(const char *list, struct error *error);

// perf's name for a generic event, such as "cycles"; empty for any other.
struct short_string event_generic_name(const struct event_code *code);
