#include "gather/loops/source_loops.h"

source_loop_list source_loops_find(const char *path, const char *text) {
    const char *suffix = strrchr(text_basename(path), '.') ?: "";
    if (text_among(suffix, ".f .F .for .FOR .ftn .FTN .fpp .FPP .f77 .F77"))
        return source_loops_of_fortran(text, true);
    if (text_among(suffix, ".f90 .F90 .f95 .F95 .f03 .F03 .f08 .F08 .f18 .F18"))
        return source_loops_of_fortran(text, false);
    return source_loops_of_c(text);
}

static bool has_in_header(const struct source_loop *loop, uint32_t line) {
    return source_loop_holds(loop, line) &&
           (line <= loop->header_last || (loop->tail_first && line >= loop->tail_first));
}

const struct source_loop *source_loop_named(source_loop_list loops, uint32_t line,
                                            bool *is_header) {
    const struct source_loop *named = NULL, *around = NULL;
    ARRAY_EACH (loop, loops) {
        if (has_in_header(loop, line) && loop->shares_line)
            return NULL;
        if (has_in_header(loop, line) && (!named || named->is_implicit || !loop->is_implicit))
            named = loop;
        if (source_loop_holds(loop, line) && !loop->is_implicit)
            around = loop;
    }
    *is_header = named;
    return named ?: around;
}
