#include "gather/python/locals.h"

#include "gather/python/dict.h"
#include "gather/python/objects.h"
#include "gather/python/repr.h"

enum { VARIABLE_LIMIT = 512 };

static void add_globals(struct python_reader *reader, const struct python_frame *frame,
                        python_variable_list *variables) {
    uint64_t globals = python_read_word(reader, frame->address + reader->layout->frame.globals);
    for (struct python_dict_cursor at = python_dict_start(reader, globals);
         variables->count < VARIABLE_LIMIT && python_dict_next(reader, &at);) {
        AUTO(buffer_release) struct buffer value = {0};
        const char *name = python_name(reader, at.key);
        if (name && !text_starts(name, "__") && python_repr(reader, at.value, &value))
            *ARRAY_ADD(*variables) = (struct python_variable){name, buffer_take(&value), false};
    }
}

static uint64_t count_arguments(struct python_reader *reader, uint64_t code) {
    enum { TAKES_TUPLE = 4, TAKES_DICT = 8 }; // *args and **kwargs
    const struct python_layout *layout = reader->layout;
    int32_t flags = python_read_int(reader, code + layout->code.flags);
    return (uint64_t)python_read_int(reader, code + layout->code.arguments) +
           python_read_int(reader, code + layout->code.keyword_arguments) +
           !!(flags & TAKES_TUPLE) + !!(flags & TAKES_DICT);
}

// A variable that an inner function shares is kept in a cell.
static uint64_t read_slot(struct python_reader *reader, const struct python_frame *frame,
                          uint64_t index) {
    const struct python_layout *layout = reader->layout;
    uint64_t object = python_read_reference(reader, frame->address + layout->frame.locals +
                                                        index * sizeof(uint64_t));
    bool is_cell = object && strcmp(python_type_name(reader, object).text, "cell") == 0;
    return is_cell ? python_read_word(reader, object + layout->object.head) : object;
}

// The slots follow the names, which before 3.11 are in three tuples.
static void add_slots(struct python_reader *reader, const struct python_frame *frame,
                      python_variable_list *variables) {
    const struct python_layout *layout = reader->layout;
    const uint32_t lists[] = {layout->code.local_names, layout->code.cell_names,
                              layout->code.free_names};
    uint64_t arguments = count_arguments(reader, frame->code), slot = 0;
    for (size_t list = 0; list < COUNT_OF(lists) && lists[list]; list++) {
        uint64_t names = python_read_word(reader, frame->code + lists[list]);
        uint64_t count = python_size(reader, names, PYTHON_TUPLE);
        for (uint64_t i = 0; i < count && slot < VARIABLE_LIMIT; i++, slot++) {
            AUTO(buffer_release) struct buffer value = {0};
            const char *name = python_name(reader, python_tuple_item(reader, names, i));
            uint64_t object = read_slot(reader, frame, slot);
            if (!object || !name || name[0] == '.') // the compiler's own
                continue;
            python_repr(reader, object, &value);
            *ARRAY_ADD(*variables) =
                (struct python_variable){name, buffer_take(&value), slot < arguments};
        }
    }
}

static python_variable_list read_once(struct python_reader *reader,
                                      const struct python_frame *frame) {
    python_variable_list variables = {0};
    python_reader_reset(reader);
    if (text_order(frame->function, "<module>") == 0)
        add_globals(reader, frame, &variables);
    else
        add_slots(reader, frame, &variables);
    uint64_t code = python_read_reference(reader, frame->address + reader->layout->frame.code);
    if (!python_expect(reader, code == frame->code))
        python_variables_release(&variables);
    return variables;
}

static bool has_same(const python_variable_list *variables, const struct python_variable *wanted) {
    ARRAY_EACH (variable, *variables)
        if (variable->name == wanted->name)
            return strcmp(variable->value, wanted->value) == 0;
    return false;
}

python_variable_list python_locals(struct python_reader *reader, const struct python_frame *frame) {
    python_variable_list variables = read_once(reader, frame);
    AUTO(python_variables_release) python_variable_list again = read_once(reader, frame);
    ARRAY_EACH (variable, variables)
        if (!has_same(&again, variable)) {
            free(variable->value);
            variable->value = text_copy("<changing>");
        }
    return variables;
}

void python_variables_release(python_variable_list *variables) {
    ARRAY_EACH (variable, *variables)
        free(variable->value);
    free(variables->items);
    *variables = (python_variable_list){0};
}
