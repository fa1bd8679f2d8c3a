#include "common/duration.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"

// Not strtod, which follows the application's locale and takes "inf" and hexadecimal.
static bool read_decimal(const char **text, double *value) {
    int digits = 0;
    for (*value = 0; isdigit((unsigned char)**text); ++*text, digits++)
        *value = 10 * *value + (**text - '0');
    if (**text == '.') {
        double place = 1;
        for (++*text; isdigit((unsigned char)**text); ++*text, digits++)
            *value += (**text - '0') * (place /= 10);
    }
    return digits > 0;
}

static bool read_span(const char *text, nanos unit, double *span) {
    static const struct {
        const char *suffix;
        nanos unit;
    } units[] = {{"ms", MILLISECOND},  {"s", SECOND},        {"m", 60 * SECOND},
                 {"min", 60 * SECOND}, {"h", 3600 * SECOND}, {"d", 86400 * SECOND}};
    if (!read_decimal(&text, span))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(text, units[i].suffix) == 0) {
            *span *= (double)units[i].unit;
            return true;
        }
    for (int colons = 0; *text == ':' && colons < 2; colons++) {
        double part;
        text++;
        if (!read_decimal(&text, &part) || part >= 60)
            return false;
        *span = 60 * *span + part;
        unit = SECOND;
    }
    *span *= (double)unit;
    return !*text;
}

bool duration_parse(const char *text, nanos unit, nanos *duration, struct error *error) {
    double span;
    if (!read_span(text, unit, &span))
        return error_set(error, "'%s' is not a duration; write 90s, 5m, 1h or 0:05:00", text);
    if (span > 366.0 * 86400 * SECOND)
        return error_set(error, "'%s' is longer than a year", text);
    *duration = (nanos)(span + 0.5); // NOLINT(bugprone-incorrect-roundings): never negative
    return true;
}

struct short_string duration_format(nanos duration) {
    double seconds = (double)duration / SECOND;
    if (seconds < 10)
        return short_format("%.2g s", seconds);
    if (seconds < 120)
        return short_format("%.0f s", seconds);
    return seconds < 7200 ? short_format("%.0f min", seconds / 60)
                          : short_format("%.1f h", seconds / 3600);
}
