#include <inttypes.h>

#include "gather/values/die.h"
#include "gather/values/format.h"

enum { SHOWN_ELEMENTS = 6, DIMENSION_LIMIT = 15 };

struct bound {
    uint64_t value;
    enum absence absence;
    bool is_given;
};

struct dimension {
    struct bound lower, upper, stride;
};

struct shape {
    struct dimension dimensions[DIMENSION_LIMIT];
    size_t rank;
};

static struct bound read_bound(struct object object, Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    struct bound bound = {.is_given = dwarf_attr_integrate(die, name, &attribute) != NULL};
    if (bound.is_given)
        bound.absence = object_property(object, &attribute, &bound.value);
    return bound;
}

static bool is_known(struct bound bound) {
    return bound.is_given && !bound.absence;
}

static struct dimension read_dimension(struct format *format, struct object object,
                                       Dwarf_Die *range) {
    struct dimension dimension = {read_bound(object, range, DW_AT_lower_bound),
                                  read_bound(object, range, DW_AT_upper_bound),
                                  read_bound(object, range, DW_AT_byte_stride)};
    if (!dimension.lower.is_given)
        dimension.lower = (struct bound){.value = format->is_fortran, .is_given = true};
    if (!dimension.upper.is_given) {
        dimension.upper = read_bound(object, range, DW_AT_count);
        dimension.upper.value += dimension.lower.value - 1;
        dimension.upper.absence = MAX(dimension.upper.absence, dimension.lower.absence);
    }
    format->lacks_register |=
        dimension.lower.absence == UNSAVED || dimension.upper.absence == UNSAVED;
    return dimension;
}

static uint64_t extent_of(const struct dimension *dimension) {
    uint64_t extent = dimension->upper.value - dimension->lower.value + 1;
    return (int64_t)extent < 0 ? 0 : extent;
}

// A bound that the program does not give is *, as in Fortran. One that cannot be read is ?.
static struct short_string bound_text(struct bound bound) {
    if (is_known(bound))
        return short_format("%" PRId64, bound.value);
    return short_format("%s", bound.is_given ? "?" : "*");
}

static void add_shape(struct format *format, const struct shape *shape) {
    buffer_add(&format->text, format->is_fortran ? "array(" : "array");
    for (size_t i = 0; i < shape->rank; i++) {
        struct dimension dimension = shape->dimensions[i];
        if (format->is_fortran) {
            buffer_format(&format->text, "%s%s:%s", i ? "," : "", bound_text(dimension.lower).text,
                          bound_text(dimension.upper).text);
            continue;
        }
        dimension.upper.value = extent_of(&dimension);
        buffer_format(&format->text, "[%s]", bound_text(dimension.upper).text);
    }
    if (format->is_fortran)
        buffer_add(&format->text, shape->rank ? ")" : "..)");
}

void format_elements(struct format *format, struct object first, Dwarf_Die *type, uint64_t count,
                     uint64_t stride) {
    int tag = dwarf_tag(type);
    bool is_simple = tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type ||
                     tag == DW_TAG_pointer_type || tag == DW_TAG_string_type;
    if (!is_simple || !count || !stride || format->braces)
        return;
    buffer_add(&format->text, " {");
    format->braces++;
    uint64_t index = 0;
    for (; index < MIN(count, SHOWN_ELEMENTS) && !format_is_full(format); index++) {
        buffer_add(&format->text, index ? ", " : "");
        format_object(format, object_part(first, index * stride), type);
    }
    format->braces--;
    buffer_add(&format->text, index < count ? ", ...}" : "}");
}

static bool is_empty(struct format *format, struct object object, Dwarf_Die *type) {
    static const struct {
        unsigned attribute;
        const char *otherwise;
    } states[] = {{DW_AT_allocated, "<not allocated>"}, {DW_AT_associated, "<not associated>"}};
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        struct bound state = read_bound(object, type, states[i].attribute);
        if (format_absence(format, state.absence))
            return true;
        if (state.is_given && !state.value) {
            buffer_add(&format->text, states[i].otherwise);
            return true;
        }
    }
    return false;
}

bool format_find_data(struct format *format, struct object *object, Dwarf_Die *type) {
    struct bound data = read_bound(*object, type, DW_AT_data_location);
    if (is_empty(format, *object, type) || format_absence(format, data.absence))
        return false;
    if (data.is_given)
        *object = object_in_memory(*object, data.value);
    return true;
}

// The bounds are what explains a crash. Only an array of one dimension also shows some elements.
void format_array(struct format *format, struct object object, Dwarf_Die *type) {
    struct object data = object;
    struct shape shape = {0};
    Dwarf_Die range, element;
    if (!format_find_data(format, &data, type))
        return;
    DIE_CHILDREN (range, type)
        if (dwarf_tag(&range) == DW_TAG_subrange_type && shape.rank < DIMENSION_LIMIT)
            shape.dimensions[shape.rank++] = read_dimension(format, object, &range);
    const struct dimension *only = shape.dimensions;
    bool has_elements = shape.rank == 1 && is_known(only->lower) && is_known(only->upper) &&
                        !only->stride.absence && die_type(type, &element);
    if (has_elements && type_is_character(&element)) {
        format_string(format, data, extent_of(only), true);
        return;
    }
    add_shape(format, &shape);
    if (has_elements)
        format_elements(format, data, &element, extent_of(only),
                        only->stride.is_given ? only->stride.value : type_size(&element));
}
