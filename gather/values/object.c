#include "gather/values/object.h"

#include "gather/values/die.h"
#include "gather/values/operand.h"

// Where one piece of a variable is.
struct piece {
    enum { IN_MEMORY, IN_REGISTER, IN_BYTES } kind;
    uint64_t number; // the address, the register or the computed value
    Dwarf_Block bytes;
};

static enum absence locate_piece(struct expression expression, struct evaluation evaluation,
                                 struct piece *piece) {
    const Dwarf_Op *first = expression.ops;
    struct operand result = {0};
    *piece = (struct piece){.kind = IN_BYTES};
    if (!expression.count || first->atom == DW_OP_implicit_pointer ||
        first->atom == DW_OP_GNU_implicit_pointer)
        return OPTIMIZED_OUT;
    if (expression_names_register(first, &piece->number)) {
        piece->kind = IN_REGISTER;
        return expression.count == 1 ? PRESENT : UNSUPPORTED;
    }
    if (first->atom == DW_OP_implicit_value)
        return dwarf_getlocation_implicit_value(expression.attribute, first, &piece->bytes) == 0
                   ? PRESENT
                   : UNSUPPORTED;
    enum absence absence = expression_run(expression, evaluation, &result);
    piece->number = result.bits;
    if (first[expression.count - 1].atom == DW_OP_stack_value)
        piece->bytes = (Dwarf_Block){sizeof piece->number, (unsigned char *)&piece->number};
    else
        piece->kind = IN_MEMORY;
    return absence;
}

static void assemble_bytes(struct assembled *room, size_t at, size_t size, Dwarf_Block block) {
    memcpy(room->bytes + at, block.data, MIN(size, block.length));
    memset(room->absence + at, PRESENT, MIN(size, block.length));
}

static void assemble(struct assembled *room, size_t at, size_t size, const struct piece *piece,
                     const struct activation *activation) {
    if (piece->kind == IN_BYTES) {
        assemble_bytes(room, at, size, piece->bytes);
    } else if (piece->kind == IN_REGISTER) {
        size = MIN(size, piece->number < REGISTER_COUNT ? WORD_SIZE : REGISTER_SIZE_LIMIT);
        memset(room->absence + at,
               activation_register(activation, piece->number, room->bytes + at, size), size);
    } else {
        bool is_read = activation_read(activation, piece->number, room->bytes + at, size) == size;
        memset(room->absence + at, is_read ? PRESENT : UNREADABLE, size);
    }
}

static bool ends_piece(const Dwarf_Op *op) {
    return op->atom == DW_OP_piece || op->atom == DW_OP_bit_piece;
}

// A byte that several pieces share stays absent.
static void assemble_pieces(struct expression whole, struct evaluation evaluation,
                            struct assembled *room) {
    enum { BIT_LIMIT = 8 * ASSEMBLED_LIMIT };
    const Dwarf_Op *start = whole.ops;
    size_t bit = 0;
    for (const Dwarf_Op *op = start; op < whole.ops + whole.count && bit < BIT_LIMIT; op++) {
        if (!ends_piece(op))
            continue;
        size_t bits = MIN(op->number, BIT_LIMIT) * (op->atom == DW_OP_piece ? 8 : 1);
        bits = MIN(bits, BIT_LIMIT - bit);
        struct piece piece;
        enum absence absence = locate_piece((struct expression){whole.attribute, start, op - start},
                                            evaluation, &piece);
        bool is_aligned = bit % 8 == 0 && (op->atom == DW_OP_piece || op->number2 == 0);
        if (is_aligned && absence)
            memset(room->absence + bit / 8, absence, bits / 8);
        else if (is_aligned)
            assemble(room, bit / 8, bits / 8, &piece, evaluation.activation);
        bit += bits;
        start = op + 1;
    }
}

static enum absence assemble_constant(Dwarf_Attribute *constant, struct assembled *room) {
    uint64_t number;
    Dwarf_Block block = {sizeof number, (unsigned char *)&number};
    const char *text = dwarf_formstring(constant);
    if (text)
        block = (Dwarf_Block){strlen(text) + 1, (unsigned char *)text};
    else if (!attribute_constant(constant, &number) && dwarf_formblock(constant, &block) != 0)
        return UNSUPPORTED;
    assemble_bytes(room, 0, ASSEMBLED_LIMIT, block);
    return PRESENT;
}

enum absence object_of_variable(Dwarf_Die *variable, struct evaluation evaluation,
                                struct assembled *room, struct object *object) {
    Dwarf_Attribute attribute;
    struct expression location;
    struct piece piece;
    *object = (struct object){evaluation, .assembled = room};
    memset(room->absence, OPTIMIZED_OUT, sizeof room->absence);
    if (dwarf_attr_integrate(variable, DW_AT_const_value, &attribute))
        return assemble_constant(&attribute, room);
    enum absence absence = expression_of(dwarf_attr_integrate(variable, DW_AT_location, &attribute),
                                         evaluation.activation, &location);
    if (absence)
        return absence;
    if (ends_piece(&location.ops[location.count - 1])) {
        assemble_pieces(location, evaluation, room);
        return PRESENT;
    }
    absence = locate_piece(location, evaluation, &piece);
    if (piece.kind == IN_MEMORY)
        *object = object_in_memory(*object, piece.number);
    else if (!absence)
        assemble(room, 0, ASSEMBLED_LIMIT, &piece, evaluation.activation);
    return absence;
}

enum absence object_read(struct object object, void *bytes, size_t size) {
    const struct assembled *assembled = object.assembled;
    if (!assembled)
        return activation_read(object.evaluation.activation, object.address, bytes, size) == size
                   ? PRESENT
                   : UNREADABLE;
    if (object.address > ASSEMBLED_LIMIT || size > ASSEMBLED_LIMIT - object.address)
        return OPTIMIZED_OUT;
    for (size_t i = 0; i < size; i++)
        if (assembled->absence[object.address + i])
            return assembled->absence[object.address + i];
    memcpy(bytes, assembled->bytes + object.address, size);
    return PRESENT;
}

enum absence object_read_integer(struct object object, size_t size, bool is_signed,
                                 uint64_t *number) {
    *number = 0;
    enum absence absence =
        size && size <= WORD_SIZE ? object_read(object, number, size) : UNSUPPORTED;
    *number = extend_bits(*number, 8 * MIN(size, WORD_SIZE), is_signed);
    return absence;
}

// The types of an inlined or cloned function refer to variables of the original, which have no
// location.
static Dwarf_Die *instance_of(Dwarf_Die *variable, const struct activation *activation) {
    ARRAY_EACH (candidate, activation->variables)
        if (candidate->declaration == dwarf_dieoffset(variable))
            return &candidate->die;
    return variable;
}

enum absence object_integer_of(Dwarf_Die *variable, struct evaluation evaluation,
                               uint64_t *number) {
    struct assembled room;
    struct object object;
    Dwarf_Die type;
    if (!die_type(variable, &type))
        return UNSUPPORTED;
    enum absence absence = object_of_variable(instance_of(variable, evaluation.activation),
                                              evaluation, &room, &object);
    return absence ? absence
                   : object_read_integer(object, die_number(&type, DW_AT_byte_size, WORD_SIZE),
                                         encoding_is_signed(die_number(&type, DW_AT_encoding, 0)),
                                         number);
}

static struct evaluation evaluation_about(struct object object) {
    object.evaluation.object = object.assembled ? 0 : object.address;
    return object.evaluation;
}

enum absence object_property(struct object object, Dwarf_Attribute *attribute, uint64_t *number) {
    Dwarf_Die variable;
    struct expression expression;
    struct operand result = {0};
    if (attribute_constant(attribute, number))
        return PRESENT;
    if (dwarf_formref_die(attribute, &variable))
        return object_integer_of(&variable, object.evaluation, number);
    enum absence absence = expression_of(attribute, object.evaluation.activation, &expression);
    absence = absence ? absence : expression_run(expression, evaluation_about(object), &result);
    *number = result.bits;
    return absence;
}

// That is how gfortran refers to one before DWARF 5.
static bool refers_to_variable(struct expression expression, Dwarf_Die *variable) {
    return expression.count == 1 && expression.ops->atom == DW_OP_call4 &&
           dwarf_getlocation_die(expression.attribute, expression.ops, variable) == 0;
}

// Unlike other properties, an expression for the length says where it is, and not what it is.
enum absence object_string_length(struct object object, Dwarf_Die *type, uint64_t *length) {
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    struct expression expression;
    struct piece piece;
    struct assembled room;
    if (!dwarf_attr(type, DW_AT_string_length, &attribute))
        return object_property(object, dwarf_attr(type, DW_AT_byte_size, &attribute), length);
    if (dwarf_formref_die(&attribute, &variable))
        return object_integer_of(&variable, object.evaluation, length);
    enum absence absence = expression_of(&attribute, object.evaluation.activation, &expression);
    if (!absence && refers_to_variable(expression, &variable))
        return object_integer_of(&variable, object.evaluation, length);
    absence = absence ? absence : locate_piece(expression, evaluation_about(object), &piece);
    if (absence)
        return absence;
    size_t size = MIN(die_number(type, DW_AT_string_length_byte_size,
                                 die_number(type, DW_AT_byte_size, WORD_SIZE)),
                      WORD_SIZE);
    memset(room.absence, OPTIMIZED_OUT, sizeof room.absence);
    assemble(&room, 0, size, &piece, object.evaluation.activation);
    return object_read_integer((struct object){.assembled = &room}, size, true, length);
}
