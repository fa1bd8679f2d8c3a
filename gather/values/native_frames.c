#include "gather/values/native_frames.h"

#include "gather/values/die.h"
#include "gather/values/format.h"
#include "gather/values/scope.h"

// One frame whose variables are being read.
struct reading {
    struct values_reader *reader;
    struct activation *activation;
    const struct frame *frame;
    bool is_fortran;
};

bool native_frame_has_variables(const struct frame *frame) {
    return frame->module && frame->line && frame_kind(frame) == KIND_USER;
}

// Takes over the text.
static void add_text(const struct reading *reading, const char *name, struct format *format,
                     bool is_argument) {
    AUTO_FREE char *text = buffer_take(&format->text);
    if (elf_module_is_readable(reading->activation->pc->binary))
        values_add(reading->reader, name, text, is_argument);
    if (format->lacks_register)
        values_note_lack_of_registers(reading->reader);
}

// What the source writes before the name of a member: "grid->", or nothing for one of `this`.
struct member_path {
    const struct reading *reading;
    struct short_string prefix;
};

static void add_named_members(const struct reading *reading, const char *name, struct object object,
                              Dwarf_Die type);

static bool add_if_named(struct member *member, void *context) {
    const struct member_path *path = context;
    const struct reading *reading = path->reading;
    struct short_string name = short_format("%s%s", path->prefix.text, member->name);
    if (strlen(name.text) + 1 == sizeof name.text ||
        !values_line_names(reading->reader, name.text) ||
        scope_find(reading->activation, reading->frame, name.text))
        return true;
    struct format format = {.is_fortran = reading->is_fortran};
    format_member(&format, member);
    add_text(reading, name.text, &format, false);
    add_named_members(reading, name.text, member->object, member->type);
    return true;
}

// A member that the line names is often what explains a failure, as in grid->cells[i].
static void add_named_members(const struct reading *reading, const char *name, struct object object,
                              Dwarf_Die type) {
    bool is_this = strcmp(name, "this") == 0, is_pointer = dwarf_tag(&type) == DW_TAG_pointer_type;
    uint64_t address;
    if (!is_this && !values_line_names(reading->reader, name))
        return;
    if (is_pointer || dwarf_tag(&type) == DW_TAG_reference_type) {
        if (object_read_integer(object, WORD_SIZE, false, &address) || !die_type(&type, &type))
            return;
        object = object_in_memory(object, address);
        if (object_read(object, &(char){0}, 1))
            return;
    }
    const char *separator = reading->is_fortran ? "%" : is_pointer ? "->" : ".";
    members_visit(object, &type, add_if_named,
                  &(struct member_path){reading, short_format("%s%s", name, separator)});
    if (is_this)
        members_visit(object, &type, add_if_named, &(struct member_path){.reading = reading});
}

static enum absence locate(struct activation *activation, struct scoped_variable *variable,
                           struct assembled *room, struct object *object) {
    if (scope_awaits_prologue(activation, variable))
        return UNSET;
    enum absence absence = object_of_variable(
        &variable->die, (struct evaluation){.activation = activation}, room, object);
    bool is_null = !absence && !object->assembled && !object->address;
    return is_null && variable->is_argument ? NOT_PASSED : absence;
}

static void read_variable(const struct reading *reading, struct scoped_variable *variable) {
    struct format format = {.is_fortran = reading->is_fortran};
    struct assembled room;
    struct object object = {0};
    Dwarf_Die type;
    enum absence absence = die_type(&variable->die, &type)
                               ? locate(reading->activation, variable, &room, &object)
                               : UNSUPPORTED;
    if (!format_absence(&format, absence))
        format_object(&format, object, &type);
    add_text(reading, variable->name, &format, variable->is_argument);
    if (!absence)
        add_named_members(reading, variable->name, object, type);
}

static void read_scope(struct values_reader *reader, struct activation *activation,
                       Dwarf_Die *scope, const struct frame *frame) {
    struct reading reading = {reader, activation, frame, scope_is_fortran(scope)};
    // That is the function by which gfortran starts the program.
    if (reading.is_fortran && text_order(dwarf_diename(scope), "main") == 0 &&
        !die_flag(scope, DW_AT_main_subprogram))
        return;
    scope_enter(activation, scope);
    ARRAY_EACH (variable, activation->variables)
        if (variable->name && scope_find(activation, frame, variable->name) == variable &&
            values_wants(reader, variable->name))
            read_variable(&reading, variable);
}

// An activation has a frame for its function, and one for each call that was inlined there.
static void read_activation(struct values_reader *reader, struct activation *activation) {
    const frame_list *frames = pc_frames(activation->pc);
    for (size_t i = frames->count; i-- > 0;)
        if (values_enter_frame(reader, &frames->items[i]) && activation_function(activation) &&
            activation->scopes.count == frames->count)
            read_scope(reader, activation, &activation->scopes.items[i], &frames->items[i]);
}

void native_frames_read(struct values_reader *reader, const struct values_thread *thread) {
    AUTO(activations_release) activation_list activations = activations_of(thread);
    ARRAY_EACH (activation, activations)
        if (activation->pc && values_want_more(reader))
            read_activation(reader, activation);
}
