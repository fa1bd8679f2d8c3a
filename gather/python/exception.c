#include "gather/python/exception.h"

#include "gather/python/code.h"
#include "gather/python/dict.h"
#include "gather/python/objects.h"
#include "gather/python/repr.h"
#include "tree-merge/model/intern.h"

#define BLANKS " \t\r\n"

// Distances behind an object's head that are the same in all versions.
enum { EXCEPTION_ARGUMENTS = 8, TRACEBACK_NEXT = 0, TRACEBACK_FRAME = 8, TRACEBACK_OFFSET = 16 };

const char *python_message_line(const char *message) {
    enum { SHOWN = 320 };
    AUTO(buffer_release) struct buffer line = {0};
    for (message += strspn(message, BLANKS); *message && line.size < SHOWN;) {
        size_t word = MIN(strcspn(message, BLANKS), SHOWN);
        while (word > 1 && (message[word] & 0xc0) == 0x80)
            word--;
        buffer_format(&line, "%s%.*s", line.size ? " " : "", (int)word, message);
        message += word + strspn(message + word, BLANKS);
    }
    buffer_add(&line, *message ? "..." : "");
    return intern(line.data);
}

// What str() would make of it, unless its class has ideas of its own.
static const char *read_message(struct python_reader *reader, uint64_t exception,
                                const char *type) {
    enum { MESSAGE_CHARACTERS = 400, ARGUMENT_LIMIT = 8 };
    AUTO(buffer_release) struct buffer text = {0};
    uint64_t arguments =
        python_read_word(reader, exception + reader->layout->object.head + EXCEPTION_ARGUMENTS);
    uint64_t count = python_size(reader, arguments, PYTHON_TUPLE);
    for (uint64_t i = 0; i < MIN(count, ARGUMENT_LIMIT); i++) {
        uint64_t argument = python_tuple_item(reader, arguments, i);
        buffer_add(&text, i ? ", " : "");
        if (!python_is(reader, argument, PYTHON_STR) || text_order(type, "KeyError") == 0)
            python_repr(reader, argument, &text);
        else if (!python_append_text(reader, argument, MESSAGE_CHARACTERS, &text))
            buffer_add(&text, "...");
    }
    return python_message_line(text.data ? text.data : "");
}

static struct python_frame read_entry(struct python_reader *reader, uint64_t body) {
    const struct python_layout *layout = reader->layout;
    uint64_t frame = python_read_word(reader, body + TRACEBACK_FRAME);
    if (layout->frame.in_object)
        frame = python_read_word(reader, frame + layout->frame.in_object);
    AUTO(python_code_release)
    struct python_code code =
        python_code_read(reader, python_read_reference(reader, frame + layout->frame.code));
    struct python_frame entry = {
        .function = code.function, .file = code.file, .address = frame, .code = code.address};
    // Cython makes up a frame for each of its lines, with a code object that has no instructions.
    if (!line_table_find(&code.lines, python_read_int(reader, body + TRACEBACK_OFFSET),
                         &entry.position))
        entry.position = (struct python_position){.line = MAX(code.lines.first_line, 0)};
    return entry;
}

// A traceback runs from the outside in.
static void read_traceback(struct python_reader *reader, uint64_t exception,
                           struct python_stack *stack) {
    uint64_t entry = python_read_word(reader, exception + reader->layout->exception.traceback);
    while (entry && strcmp(python_type_name(reader, entry).text, "traceback") == 0 &&
           python_expect(reader, stack->frames.count < PYTHON_DEPTH_LIMIT)) {
        uint64_t body = entry + reader->layout->object.head;
        *ARRAY_ADD(stack->frames) = read_entry(reader, body);
        entry = python_read_word(reader, body + TRACEBACK_NEXT);
    }
    struct python_frame *frames = stack->frames.items;
    for (size_t low = 0, high = stack->frames.count; low + 1 < high; low++, high--) {
        struct python_frame outer = frames[low];
        frames[low] = frames[high - 1];
        frames[high - 1] = outer;
    }
}

static bool is_exception(struct python_reader *reader, uint64_t object) {
    return object && python_is(reader, object, PYTHON_EXCEPTION);
}

// As a traceback names it. A type that was written in C has its module in its name already.
static const char *read_type(struct python_reader *reader, uint64_t object) {
    struct short_string name = python_type_name(reader, object);
    uint64_t dict =
        python_read_word(reader, python_type_of(reader, object) + reader->layout->object.type_dict);
    uint64_t module =
        dict && !strchr(name.text, '.') ? python_dict_find(reader, dict, "__module__") : 0;
    const char *prefix =
        module && python_is(reader, module, PYTHON_STR) ? python_name(reader, module) : NULL;
    if (!prefix || text_among(prefix, "builtins __main__"))
        return intern(name.text);
    return intern_format("%s.%s", prefix, name.text);
}

static struct python_exception read_exception(struct python_reader *reader, uint64_t object) {
    struct python_exception exception = {0};
    if (!is_exception(reader, object))
        return exception;
    exception.type = read_type(reader, object);
    exception.message = read_message(reader, object, exception.type);
    read_traceback(reader, object, &exception.traceback);
    if (reader->failed)
        python_exception_release(&exception);
    return exception;
}

// Each generator that is running has an item of its own, which may be empty.
static uint64_t find_handled(struct python_reader *reader, uint64_t state) {
    const struct python_layout *layout = reader->layout;
    uint64_t item = python_read_word(reader, state + layout->thread.handled);
    for (size_t steps = 0; item && steps < PYTHON_DEPTH_LIMIT; steps++) {
        uint64_t value = python_read_word(reader, item + layout->exception.value);
        if (is_exception(reader, value))
            return value;
        item = python_read_word(reader, item + layout->exception.previous);
    }
    return 0;
}

// A thread that raises one exception after another frees each before long.
struct python_exception python_handled_exception(struct python_reader *reader, pid_t tid) {
    python_reader_reset(reader);
    uint64_t state = python_thread_find(reader, tid).state;
    uint64_t object = state ? find_handled(reader, state) : 0;
    struct python_exception exception = read_exception(reader, object);
    python_reader_reset(reader);
    if (exception.type && find_handled(reader, state) != object)
        python_exception_release(&exception);
    return exception;
}

static bool starts_with_script(const struct python_stack *stack) {
    size_t count = stack->frames.count;
    const char *outermost = count ? stack->frames.items[count - 1].function : NULL;
    return outermost && text_among(outermost, "<module> _run_module_as_main");
}

// Whoever prints an exception and goes on, as pytest does, leaves it in sys too.
struct python_exception python_uncaught_exception(struct python_reader *reader, pid_t tid,
                                                  const struct python_stack *stack) {
    python_reader_reset(reader);
    uint64_t interpreter =
        starts_with_script(stack) ? 0 : python_thread_find(reader, tid).interpreter;
    uint64_t sys =
        interpreter ? python_read_word(reader, interpreter + reader->runtime->roots.sys) : 0;
    struct python_exception exception =
        read_exception(reader, sys ? python_dict_find(reader, sys, "last_value") : 0);
    if (!starts_with_script(&exception.traceback))
        python_exception_release(&exception);
    return exception;
}

void python_exception_release(struct python_exception *exception) {
    python_stack_release(&exception->traceback);
    *exception = (struct python_exception){0};
}
