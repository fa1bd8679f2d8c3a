// Durations as users write and read them.
#pragma once

#include "common/clock.h"
#include "common/error.h"
#include "common/text.h"

// Reads 90, 1.5s, 200ms, 5m, 1h, 5:00 or 0:05:00, up to a year. A bare number counts `unit`s.
bool duration_parse(const char *text, nanos unit, nanos *duration, struct error *error);

// "0.25 s", "42 s", "5 min", "3.5 h".
struct short_string duration_format(nanos duration);
