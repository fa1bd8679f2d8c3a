// The contract of the key-value store, on the back ends that need no server.
#include <sys/stat.h>

#include "gather/transport/kvs_dir.h"
#include "tests/support/kvs_memory.h"
#include "tests/support/support.h"

// `writer` is host 1.
static void check_contract(struct kvs *reader, struct kvs *writer) {
    AUTO(buffer_release) struct buffer value = {0};
    struct buffer first = {.data = "a\0b", .size = 3}, second = {.data = "other", .size = 5};
    assert_false(kvs_get(reader, 1, "part.1", &value));
    assert_true(kvs_put(writer, "part.1", &first));
    assert_false(kvs_put(writer, "part.1", &second));
    assert_false(kvs_get(reader, 0, "part.1", &value));
    assert_false(kvs_get(reader, 1, "part.2", &value));
    assert_true(kvs_put(reader, "part.1", &second));
    assert_true(kvs_get(reader, 1, "part.1", &value));
    assert_int_equal(value.size, first.size);
    assert_memory_equal(value.data, first.data, first.size);
}

static void memory_is_written_once_per_host_and_key(void **state) {
    AUTO(memory_store_release) struct memory_store store = {0};
    struct kvs_memory reader, writer;
    kvs_memory_init(&reader, &store, 2, 0);
    kvs_memory_init(&writer, &store, 2, 1);
    check_contract(&reader.kvs, &writer.kvs);
}

static void a_directory_is_written_once_per_host_and_key(void **scratch) {
    struct job_dir dir = {.path = *scratch};
    struct kvs_dir reader, writer;
    kvs_dir_init(&reader, &dir, 2, 0);
    kvs_dir_init(&writer, &dir, 2, 1);
    check_contract(&reader.kvs, &writer.kvs);
}

static void a_directory_that_others_can_write_counts_as_absent(void **scratch) {
    struct job_dir dir = {.path = *scratch};
    assert_true(job_dir_put(&dir, "old", &(struct buffer){0}, FILE_ONCE));
    assert_int_equal(chmod(dir.path, 0770), 0);
    assert_false(job_dir_create(&dir));
    assert_false(job_dir_get(&dir, "old", NULL));
    assert_false(job_dir_put(&dir, "new", &(struct buffer){0}, FILE_ONCE));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_written_once_per_host_and_key),
        scratch_test(a_directory_is_written_once_per_host_and_key),
        scratch_test(a_directory_that_others_can_write_counts_as_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
