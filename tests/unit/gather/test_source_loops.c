// The extents of loops in C, C++ and Fortran.
#include "gather/loops/source_loops.h"
#include "tests/support/support.h"

// "2-4 3-3?", where ? marks an implicit loop.
static const char *extents(const char *path, const char *text) {
    source_loop_list loops = source_loops_find(path, text);
    struct buffer list = {0};
    ARRAY_EACH (loop, loops)
        buffer_format(&list, "%s%u-%u%s", list.size ? " " : "", loop->first, loop->last,
                      loop->is_implicit ? "?" : "");
    free(loops.items);
    return keep(buffer_take(&list));
}

static void loops_end_where_the_language_says(void **state) {
    static const struct {
        const char *path, *text, *extents;
    } cases[] = {
        {"a.c", "{\nfor (;;)\n for (;;) {\n a;\n }\nb;\n}", "2-5 3-5"},
        {"a.c", "{for (;;)\n if (a)\n b;\n else if (c) {\n }\n else\n d;\ne;}", "1-7"},
        {"a.c", "{if (a) while (b)\n c;\nelse\n d;}", "1-2"},
        {"a.c", "{do {\n a;\n} while (b);\nwhile (c)\n;}", "1-3 4-5"},
        {"a.c", "{/* for (;;)\n*/ while (a) { // }\n b('}', \"\\\"}\");\n}}", "2-4"},
        {"a.c", "#define L for (;;) \\\n {\n{for (;;)\n#pragma omp simd\n a;}", "3-5"},
        {"a.c", "{\n#if A\nfor (;a;) {\n#else\nfor (;b;) {\n#endif\n c;\n}\nd;}", "3-8"},
        {"a.c", "{for (;;) {\n#if 0\n}\n#endif\n}}", "1-5"},
        {"a.c", "{EACH (i)\n a = i;\nAXPY(a);\nA(i) = 1;\nf(a);}", "1-2? 3-3?"},
        {"a.c", "{for (;;) {\n a;", ""},
        {"a.cpp", "{for (auto x : v{1'000}) f([] {\n g(R\"(\n\"})\");\n});\na;}", "1-4"},
        {"a.cpp", "{for (;;)\n if constexpr (a) {\n }\nb;}", "1-3"},
        {"a.f90", "do i = 1, n\n x: DO WHILE (a) ! end do\n END DO x\nenddo", "1-4 2-3"},
        {"a.f90", "dot = f(1, 2)\ndouble precision a, b\ndo\nprint *, 'a;end do'\nend do",
         "1-1? 3-5"},
        {"a.f90", "do concurrent (i = 1:n)\n a = b + & ! c\n\n & d\nend do", "1-5 2-4?"},
        {"a.f90", "!$omp parallel do\ndo i = 1, n\n a = 1\n b = 2\nend do", "2-5 4-4?"},
        {"a.f",
         "      DO 10 J=1,N\nC     END DO\n      DO 10 I=1,\n     $ N\n   10 CONTINUE\n"
         "      RETURN",
         "1-5 3-5"},
    };
    for (ROWS(row, cases))
        assert_text(extents(row->path, row->text), row->extents);
}

static void a_line_names_one_loop_or_none(void **state) {
    static const uint32_t first_lines[] = {[2] = 2, 3, 3, 3, 2, 0, 0, 9};
    source_loop_list loops = source_loops_of_c("{\nfor (;;) {\n do {\n a;\n } while (b);\n}\n"
                                               "c;\nfor (;;) d; for (;;) e;\n"
                                               "for (;;) for (;;) f;}");
    for (uint32_t line = 1; line < COUNT_OF(first_lines); line++) {
        bool is_header;
        const struct source_loop *loop = source_loop_named(loops, line, &is_header);
        assert_int_equal(loop ? loop->first : 0, first_lines[line]);
        if (loop)
            assert_int_equal(is_header, line != 4 && line != 6);
    }
    free(loops.items);
}

static void deep_nesting_needs_no_deep_stack(void **state) {
    source_loop_list loops = source_loops_of_c(repeated("for (;;) ", 200000));
    assert_int_equal(loops.count, 0);
    free(loops.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_end_where_the_language_says),
        cmocka_unit_test(a_line_names_one_loop_or_none),
        cmocka_unit_test(deep_nesting_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
