// Short ways to read the attributes of a DIE. They also look in the DIE that it is an instance of.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

#define DIE_CHILDREN(child, parent) \
    for (int child##_end = dwarf_child(parent, &(child)); !child##_end; \
         child##_end = dwarf_siblingof(&(child), &(child)))

// A constant. Compilers write negative ones in a signed form, so all other forms are unsigned.
static inline bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *number) {
    switch (dwarf_whatform(attribute)) {
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        return dwarf_formsdata(attribute, (Dwarf_Sword *)number) == 0;
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
        return dwarf_formudata(attribute, number) == 0;
    default:
        return false;
    }
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    uint64_t number;
    return attribute_constant(dwarf_attr_integrate(die, name, &attribute), &number) ? number
                                                                                    : otherwise;
}

static inline bool die_flag(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    bool flag = false;
    return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

// `target` may be `die`.
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target) {
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target) != NULL;
}

// Its type, past typedefs and qualifiers. False for void.
static inline bool die_type(Dwarf_Die *die, Dwarf_Die *type) {
    return die_follow(die, DW_AT_type, type) && dwarf_peel_type(type, type) == 0 &&
           (!dwarf_hasattr(type, DW_AT_signature) || die_follow(type, DW_AT_signature, type));
}

static inline bool type_is_structure(Dwarf_Die *type) {
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

// 0 if it is not a constant.
static inline uint64_t type_size(Dwarf_Die *type) {
    Dwarf_Word size;
    return !dwarf_hasattr(type, DW_AT_string_length) && dwarf_aggregate_size(type, &size) == 0
               ? size
               : 0;
}

static inline bool encoding_is_signed(uint64_t encoding) {
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}
