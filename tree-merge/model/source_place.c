#include "tree-merge/model/source_place.h"

#include <ctype.h>
#include <string.h>

#include "common/text.h"
#include "tree-merge/model/intern.h"

// Other names before a colon and a number are mostly hosts, with a port or a pid, or input files.
#define SOURCE_EXTENSIONS \
    "c h C cc cpp cxx hh hpp hxx cu f F for f77 f90 F90 f95 F95 f03 F03 f08 F08 py pyx jl rs"

static bool is_source_file(const char *start, const char *end) {
    const char *dot = memrchr(start, '.', end - start);
    return dot && dot > start &&
           text_among(short_format("%.*s", (int)(end - dot - 1), dot + 1).text, SOURCE_EXTENSIONS);
}

const char *source_place_shift(const char **rest) {
    for (const char *colon = *rest; (colon = strchr(colon, ':')); colon++) {
        const char *start = colon;
        while (start > *rest && (isalnum((unsigned char)start[-1]) || strchr("_.-", start[-1])))
            start--;
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && is_source_file(start, colon)) {
            *rest = colon + 1 + digits;
            return intern_format("%.*s", (int)(*rest - start), start);
        }
    }
    return NULL;
}
