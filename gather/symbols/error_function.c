#include "gather/symbols/error_function.h"

#include <dwarf.h>

#include "common/text.h"

#define NAMES_OF_MESSAGE "msg message errmsg err_msg error_msg error_message reason why what"
#define NAMES_OF_FILE "file filename file_name fname"
#define NAMES_OF_LINE "line lineno line_no line_number"

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

// In an MPI program, a "message" of any other type is one that is sent, as is a buffer of char.
static bool is_text(Dwarf_Die *parameter) {
    enum { NESTING_LIMIT = 8 };
    Dwarf_Die type = *parameter;
    bool is_pointed_to = false, is_constant = false;
    for (int depth = 0; depth < NESTING_LIMIT && follow(&type, DW_AT_type, &type); depth++) {
        const char *name = dwarf_diename(&type) ?: "";
        is_constant |= is_pointed_to && dwarf_tag(&type) == DW_TAG_const_type;
        is_pointed_to |= dwarf_tag(&type) == DW_TAG_pointer_type;
        if (dwarf_tag(&type) == DW_TAG_string_type || text_among(name, "string basic_string*") ||
            (is_constant && text_among(name, "char")))
            return true;
    }
    return false;
}

bool error_function_is_declared(Dwarf_Die *function) {
    Dwarf_Die declared = *function, child;
    follow(function, DW_AT_abstract_origin, &declared); // a copy may have lost parameters
    bool has_file = false, has_line = false;
    for (int end = dwarf_child(&declared, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
            return true;
        const char *name =
            dwarf_tag(&child) == DW_TAG_formal_parameter ? dwarf_diename(&child) : NULL;
        if (!name)
            continue;
        if (text_among(name, NAMES_OF_MESSAGE) && is_text(&child))
            return true;
        has_file |= text_among(name, NAMES_OF_FILE) && is_text(&child);
        has_line |= text_among(name, NAMES_OF_LINE) && !is_text(&child);
    }
    return (has_file && has_line) || dwarf_hasattr_integrate(function, DW_AT_noreturn);
}
