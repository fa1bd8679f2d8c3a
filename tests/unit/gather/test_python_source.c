// What a script's line calls.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/files.h"
#include "gather/python/source.h"
#include "tests/support/support.h"
#include "tree-merge/model/intern.h"

static void an_expression_is_named_if_it_is_a_call(void **state) {
    static const char *const cases[][2] = {
        {"comm.allreduce(x)", "comm.allreduce"},
        {"größe(f(x), ')', \"(\\\"\")", "größe"},
        {"files[i + 1].get(k).close()", "files[].get().close"},
        {"1 + f(x)", NULL},
        {"f(x) + g(x)", NULL},
        {"f(x)[0]", NULL},
        {"space.global_size", NULL},
        {"not(x)", NULL},
        {"(x)", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct short_string source = short_format("import a\ny = %s + 1\n", cases[i][0]);
        struct python_position position = {2, 2, 4, 4 + strlen(cases[i][0])};
        assert_text(python_callee_in(source.text, position), cases[i][1]);
    }
    assert_string_equal(
        python_callee_in("f(a, # it's )\n  b)\n", (struct python_position){1, 2, 0, 4}), "f");
}

static void without_columns_a_line_must_have_one_call(void **state) {
    static const char *const cases[][2] = {
        {"  comm.Barrier()  # all", "comm.Barrier"},
        {"a, b = split(x)", "split"},
        {"    return comm.bcast(x, root=0)", "comm.bcast"},
        {"print(comm.allreduce(x))", NULL},
        {"cells[0] = read(x)", NULL},
        {"x == f(y)", NULL},
        {"with open(x) as file:", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(python_callee_in(cases[i][0], (struct python_position){.line = 1}),
                    cases[i][1]);
}

static void a_script_that_was_edited_says_nothing(void **state) {
    enum { EDITED = 1000 };
    AUTO_CLOSE int file = memfd_create("script", 0);
    const char *path = intern_format("/proc/self/fd/%d", file);
    assert_true(file_write_all(file, "f()", 3));
    assert_int_equal(futimens(file, (struct timespec[]){{EDITED, 0}, {EDITED, 0}}), 0);
    assert_string_equal(python_callee(path, (struct python_position){.line = 1}, EDITED + 5), "f");
    assert_null(python_callee(path, (struct python_position){.line = 1}, EDITED - 5));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_expression_is_named_if_it_is_a_call),
        cmocka_unit_test(without_columns_a_line_must_have_one_call),
        cmocka_unit_test(a_script_that_was_edited_says_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
