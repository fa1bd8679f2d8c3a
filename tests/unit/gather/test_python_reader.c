// The reader of Python's structures, on a real interpreter whose memory is made to look damaged or
// changing.
#include <unistd.h>

#include "common/subprocess.h"
#include "gather/inspect/python_frames.h"
#include "gather/python/locals.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

// It is inside the one system call from the moment that its output can be read.
static const char script[] = "import os\n"
                             "NAME = 'mesh'\n"
                             "def wait(size, scale):\n"
                             "    os.write(1, b'x' * size)\n"
                             "def items():\n"
                             "    yield wait(1 << 22, 0.5)\n"
                             "try:\n"
                             "    {}['key']\n"
                             "except KeyError:\n"
                             "    list(items())\n";

static struct subprocess python;
static struct address_space space;

static int start_python(void **state) {
    struct error error;
    char first;
    bool started = subprocess_start(
        &python, (const char *[]){"/usr/bin/python3", "-ISc", script, NULL},
        (struct subprocess_options){.output = STREAM_PIPE, .errors = STREAM_NULL}, &error);
    if (!started || read(python.output, &first, 1) != 1 || !address_space_open(&space, python.pid))
        return -1;
    python_find_runtime(&space);
    return space.python.layout ? 0 : -1;
}

static int end_python(void **state) {
    address_space_release(&space);
    subprocess_finish(&python);
    return 0;
}

static struct short_string outline(const struct python_stack *stack) {
    struct short_string text = {""};
    ARRAY_EACH (frame, stack->frames)
        text = short_format("%s%s:%u ", text.text, frame->function, frame->position.line);
    return text;
}

static void intact_memory_gives_all(void **state) {
    AUTO(python_stack_release) struct python_stack stack = {0};
    python_take_stack(&space, python.pid, false, &stack);
    assert_string_equal(outline(&stack).text, "wait:4 items:6 <module>:10 ");
    struct python_reader reader;
    assert_true(python_open_reader(&space, &reader));
    AUTO(python_exception_release)
    struct python_exception exception = python_handled_exception(&reader, python.pid);
    assert_string_equal(exception.message, "'key'");
    assert_string_equal(outline(&exception.traceback).text, "<module>:8 ");
}

// One word that reads differently, once it has been read `spared` times.
static struct {
    uint64_t address, value;
    int spared;
} change;

static size_t read_changed(const void *context, uint64_t address, void *bytes, size_t size) {
    size = address_space_read(&space, address, bytes, size);
    uint64_t into = change.address - address;
    if (into < size && size - into >= sizeof change.value && change.spared-- <= 0)
        memcpy((uint8_t *)bytes + into, &change.value, sizeof change.value);
    return size;
}

static bool is_refused(uint64_t address, uint64_t value, int spared) {
    AUTO(python_stack_release) struct python_stack stack = {0};
    struct python_reader reader;
    change = (__typeof__(change)){address, value, spared};
    python_reader_start(&reader, &space.python, read_changed, NULL);
    python_stack_read(&reader, python.pid, false, &stack);
    return stack.is_unreadable && !stack.frames.count;
}

static void a_stack_that_changes_or_makes_no_sense_is_refused(void **state) {
    AUTO(python_stack_release) struct python_stack stack = {0};
    python_take_stack(&space, python.pid, true, &stack);
    const struct python_layout *layout = space.python.layout;
    const struct python_frame *wait = &stack.frames.items[0], *items = &stack.frames.items[1];
    uint64_t instruction;
    address_space_read(&space, items->address + layout->frame.instruction, &instruction, 8);
    assert_false(is_refused(items->address + layout->frame.instruction, instruction, 1));
    assert_true(is_refused(items->address + layout->frame.instruction, instruction - 2, 1));
    assert_true(is_refused(items->address + layout->frame.instruction, instruction + 4096, 0));
    assert_true(is_refused(items->address + layout->frame.previous, wait->address, 0));
    assert_true(is_refused(items->address + layout->frame.previous, 8, 0));
    assert_true(is_refused(wait->address + layout->frame.code, items->address, 0));
    assert_true(is_refused(wait->code + layout->code.name, wait->code, 0));
}

static struct seed seed = {1};

// Words become zero, noise, or copies of their neighbours, which are often valid pointers.
static size_t read_damaged(const void *rarity, uint64_t address, void *bytes, size_t size) {
    size = address_space_read(&space, address, bytes, size);
    size_t words = size / sizeof(uint64_t);
    for (size_t i = 0; i < words; i++) {
        if (roll(&seed, *(const uint32_t *)rarity))
            continue;
        uint64_t choices[] = {0, UINT64_MAX, roll(&seed, 300), address + 8ULL * roll(&seed, words),
                              0};
        memcpy(&choices[4], (uint64_t *)bytes + roll(&seed, words), sizeof(uint64_t));
        memcpy((uint64_t *)bytes + i, &PICK(&seed, choices), sizeof(uint64_t));
    }
    return size;
}

static bool read_everything(struct python_reader *reader) {
    AUTO(python_stack_release) struct python_stack stack = {0};
    python_stack_read(reader, python.pid, true, &stack);
    assert_true(!stack.is_unreadable || !stack.frames.count);
    ARRAY_EACH (frame, stack.frames) {
        python_variable_list locals = python_locals(reader, frame);
        python_variables_release(&locals);
    }
    struct python_exception exception = python_handled_exception(reader, python.pid);
    python_exception_release(&exception);
    exception = python_uncaught_exception(reader, python.pid, &(struct python_stack){0});
    python_exception_release(&exception);
    python_thread_is_collecting(reader, python.pid);
    return !stack.is_unreadable;
}

// Every third round also takes the structures for those of another version.
static void damaged_memory_does_no_harm(void **state) {
    enum { ROUNDS = 600 };
    size_t readable = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct python_runtime runtime = space.python;
        if (round % 3 == 0)
            runtime.layout = &python_layouts[roll(&seed, python_layout_count)];
        uint32_t rarity = 16U << round % 7;
        struct python_reader reader;
        python_reader_start(&reader, &runtime, read_damaged, &rarity);
        readable += read_everything(&reader);
    }
    assert_in_range(readable, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intact_memory_gives_all),
        cmocka_unit_test(a_stack_that_changes_or_makes_no_sense_is_refused),
        cmocka_unit_test(damaged_memory_does_no_harm),
    };
    return cmocka_run_group_tests(tests, start_python, end_python);
}
