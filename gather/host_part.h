// What this host has to say in an incident.
#pragma once

#include "gather/bell.h"
#include "gather/roster.h"

struct report *host_part_take(const struct roster *roster, const struct bell *bell);
