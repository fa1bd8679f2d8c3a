// What the unit tests share: cmocka, assertions, and short ways to write stacks.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tree-merge/model/intern.h"
#include "tree-merge/model/report.h"

// Visits the rows of a table.
#define ROWS(row, table) \
    __typeof__((table)[0]) *(row) = &(table)[0]; \
    (row) < (table) + COUNT_OF(table); \
    (row)++

// Like assert_true, but static analysis sees that a failure does not return.
#define require(condition) ((condition) ? (void)0 : (assert_true(condition), abort()))

// Compares strings that may be NULL.
#define assert_text(actual, expected) assert_string_equal(or_null(actual), or_null(expected))
#define assert_contains(text, part) assert_text(part_or_whole(text, part), part)
#define assert_lacks(text, part) assert_text(strstr(text, part), NULL)
#define assert_ranks(set, expected) assert_text(keep(rankset_format(set)), expected)
const char *or_null(const char *text);
const char *part_or_whole(const char *text, const char *part);

// Takes over allocated text and frees it when the program ends.
const char *keep(char *text) __attribute__((returns_nonnull));
// `count` copies of `text`, kept.
const char *repeated(const char *text, size_t count);
size_t occurrences(const char *text, const char *part);

// The caller releases the set.
rankset *ranks_of(const char *text);
// Reads "FUNCTION[@FILE:LINE][!MODULE]".
struct frame frame_of(const char *text);
// Adds a stack given as such frames, outermost first and between spaces. Returns its last node.
node_id add_stack(struct report *report, enum role role, const char *ranks, const char *frames);
void add_host(struct report *report, const char *name, const char *ranks);
// The report's JSON, kept.
const char *json_of(const struct report *report);

// A cmocka fixture whose state is the path of an empty directory.
int scratch_create(void **state);
int scratch_destroy(void **state);
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_create, scratch_destroy)
