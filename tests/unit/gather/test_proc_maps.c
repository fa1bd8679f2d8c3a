// The two ways to read a process's mappings.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/proc.h"
#include "gather/inspect/address_space.h"
#include "gather/inspect/proc_maps.h"
#include "tests/support/support.h"

// Has parts of a deleted file mapped, with a gap between them.
static pid_t start_child(const char *path, char **start) {
    size_t page = getpagesize();
    AUTO_CLOSE int file = open(path, O_RDWR | O_CREAT, 0600);
    *start = mmap(NULL, 4 * page, PROT_READ, MAP_PRIVATE, file, (off_t)page);
    require(*start != MAP_FAILED && unlink(path) == 0);
    require(mprotect(*start + page, page, PROT_READ | PROT_WRITE) == 0);
    require(mmap(*start + 2 * page, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                 0) != MAP_FAILED);
    pid_t child = fork();
    if (child == 0)
        for (;;)
            pause();
    return child;
}

static void both_give_the_same(void **state) {
    const char *path = keep(text_format("%s/a file", (char *)*state));
    char *start;
    pid_t child = start_child(path, &start);
    AUTO(address_space_release) struct address_space parsed = {0}, asked = {0};
    AUTO_CLOSE int maps = open(proc_path(child, "maps").text, O_RDONLY);
    bool was_answered = proc_maps_query(maps, &asked.mappings, &asked.text);
    proc_maps_parse(maps, &parsed.mappings, &parsed.text);
    kill(child, SIGKILL);

    const struct mapping *own = address_space_mapping(&parsed, (uintptr_t)start);
    require(own);
    assert_text(own[1].path, keep(text_format("%s (deleted)", path)));
    assert_true(own[1].writable && !own->writable && own[1].offset == 2U * getpagesize());
    assert_text(own[2].path, "");
    assert_text(own[3].path, own->path);
    bool has_vsyscall =
        !strcmp(parsed.mappings.items[parsed.mappings.count - 1].path, "[vsyscall]");
    assert_int_equal(asked.mappings.count, was_answered ? parsed.mappings.count - has_vsyscall : 0);
    ARRAY_EACH (mapping, asked.mappings) {
        const struct mapping *other = &parsed.mappings.items[mapping - asked.mappings.items];
        assert_memory_equal(mapping, other, offsetof(struct mapping, executable) + 1);
        assert_text(mapping->path, other->path);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {scratch_test(both_give_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
