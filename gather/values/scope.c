#include "gather/values/scope.h"

#include "gather/values/die.h"

enum { BLOCK_DEPTH_LIMIT = 64, VARIABLE_LIMIT = 2000 };

// The DIE that `die` is an instance of, or itself. With LTO that takes several steps.
static Dwarf_Die declaration_of(Dwarf_Die die) {
    enum { STEP_LIMIT = 4 };
    for (int step = 0; step < STEP_LIMIT && dwarf_hasattr(&die, DW_AT_abstract_origin); step++)
        die_follow(&die, DW_AT_abstract_origin, &die);
    return die;
}

static void add_variable(scope_variables *variables, Dwarf_Die *die, int depth) {
    int tag = dwarf_tag(die);
    Dwarf_Die declaration = declaration_of(*die);
    if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
        dwarf_hasattr(die, DW_AT_declaration) || variables->count >= VARIABLE_LIMIT)
        return;
    ARRAY_EACH (known, *variables)
        if (known->declaration == dwarf_dieoffset(&declaration))
            return;
    *ARRAY_ADD(*variables) =
        (struct scoped_variable){*die, dwarf_dieoffset(&declaration), dwarf_diename(die), depth,
                                 tag == DW_TAG_formal_parameter};
}

static bool is_open_block(Dwarf_Die *die, uint64_t address) {
    int tag = dwarf_tag(die);
    return tag == DW_TAG_common_block || tag == DW_TAG_GNU_formal_parameter_pack ||
           (tag == DW_TAG_lexical_block && dwarf_haspc(die, address) > 0);
}

// What has been optimized out altogether is listed only in the original of an inlined function.
static void collect_variables(Dwarf_Die *scope, uint64_t address, int depth,
                              scope_variables *variables) {
    Dwarf_Die die, original = declaration_of(*scope);
    DIE_CHILDREN (die, scope) {
        add_variable(variables, &die, depth);
        if (depth < BLOCK_DEPTH_LIMIT && is_open_block(&die, address))
            collect_variables(&die, address, depth + 1, variables);
    }
    if (original.addr != scope->addr)
        DIE_CHILDREN (die, &original)
            add_variable(variables, &die, depth);
}

static int order_as_declared(const void *left, const void *right) {
    const struct scoped_variable *a = left, *b = right;
    int order = ORDER(b->is_argument, a->is_argument);
    return order ? order : ORDER(a->declaration, b->declaration);
}

void scope_enter(struct activation *activation, Dwarf_Die *scope) {
    activation->variables.count = 0;
    collect_variables(scope, activation->pc->address, 0, &activation->variables);
    ARRAY_SORT(activation->variables, order_as_declared);
}

bool scope_is_fortran(Dwarf_Die *scope) {
    Dwarf_Die original = declaration_of(*scope), unit;
    int language = dwarf_srclang(dwarf_diecu(&original, &unit, NULL, NULL));
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

// dwarf_decl_file() fails an assertion on split DWARF, in elfutils 0.188.
static const char *declaring_file(Dwarf_Die *die) {
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files *files;
    uint64_t index;
    if (!attribute_constant(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

// DWARF has a variable in scope throughout its block, where it holds rubbish until its declaration.
static bool is_declared_later(struct scoped_variable *variable, const struct frame *frame) {
    if (variable->is_argument || die_number(&variable->die, DW_AT_decl_line, 0) <= frame->line)
        return false;
    const char *file = declaring_file(&variable->die);
    return file && frame->file && strcmp(text_basename(file), text_basename(frame->file)) == 0;
}

// Compilers also call `this`, a lambda's captures and Fortran's array arguments artificial.
static bool is_compilers_own(struct scoped_variable *variable) {
    return die_flag(&variable->die, DW_AT_artificial) &&
           (variable->name[0] == '_' || strchr(variable->name, '.'));
}

struct scoped_variable *scope_find(struct activation *activation, const struct frame *frame,
                                   const char *name) {
    struct scoped_variable *found = NULL;
    ARRAY_EACH (variable, activation->variables)
        if (variable->name && strcmp(variable->name, name) == 0 &&
            (!found || variable->depth > found->depth) && !is_compilers_own(variable) &&
            !is_declared_later(variable, frame))
            found = variable;
    return found;
}

// A stack overflow mostly strikes there, before unoptimized code has stored its arguments.
static bool is_in_prologue(struct activation *activation) {
    Dwarf_Die *function = activation_function(activation);
    AUTO_FREE Dwarf_Addr *bodies = NULL;
    Dwarf_Addr entry;
    return activation->interrupted && dwarf_entrypc(function, &entry) == 0 &&
           dwarf_entry_breakpoints(function, &bodies) > 0 && activation->pc->address >= entry &&
           activation->pc->address < bodies[0];
}

// Optimized code says for each instruction where a variable is, so only a single place can be
// wrong.
bool scope_awaits_prologue(struct activation *activation, struct scoped_variable *variable) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    return dwarf_getlocation(dwarf_attr(&variable->die, DW_AT_location, &attribute), &ops,
                             &count) == 0 &&
           count && ops->atom == DW_OP_fbreg && is_in_prologue(activation);
}
