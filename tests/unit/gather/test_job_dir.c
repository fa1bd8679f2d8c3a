// The job's directory, when a file in it does not answer. Opening a FIFO blocks as a dead server
// does.
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gather/protocol/job_dir.h"
#include "tests/support/support.h"

static void a_stalled_directory_is_given_up_on_until_it_answers(void **scratch) {
    struct job_dir dir = {.path = *scratch};
    AUTO_FREE char *fifo = text_format("%s/stuck", dir.path);
    AUTO(buffer_release) struct buffer value = {0};
    require(mkfifo(fifo, 0600) == 0);
    assert_true(job_dir_put(&dir, "a", &(struct buffer){"text", 4, 0}, FILE_ONCE));
    assert_false(job_dir_is_stalled());

    assert_false(job_dir_get(&dir, "stuck", &value));
    assert_int_equal(errno, ETIMEDOUT);
    assert_true(job_dir_is_stalled());
    assert_false(job_dir_get(&dir, "a", &value));

    // A child knows of the stall, and of its end.
    int status;
    pid_t child = fork();
    if (child == 0) {
        bool knew = job_dir_is_stalled() && !job_dir_get(&dir, "a", NULL);
        close(open(fifo, O_WRONLY));
        while (job_dir_is_stalled())
            clock_pause(MILLISECOND);
        _exit(knew && job_dir_get(&dir, "a", NULL) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);

    while (job_dir_is_stalled())
        clock_pause(MILLISECOND);
    assert_true(job_dir_get(&dir, "a", &value));
    assert_string_equal(value.data, "text");
}

static void only_jobs_folders_are_found(void **scratch) {
    AUTO(job_dir_release) struct job_dir dir;
    job_dir_init(&dir, *scratch, &(struct launch){.id = "7.0", .key = 42});
    require(job_dir_create(&dir));
    require(mkdir(keep(text_format("%s/7.0-2a", (char *)*scratch)), 0700) == 0);
    AUTO(job_dirs_release) found_dir_list found = job_dirs_find(*scratch, 60 * SECOND);
    assert_int_equal(found.count, 1);
    assert_int_equal(found.items[0].key, 42);
    assert_string_equal(found.items[0].dir.path, dir.path);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_stalled_directory_is_given_up_on_until_it_answers),
        scratch_test(only_jobs_folders_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
