// The members of a structure, class or union.
#pragma once

#include "gather/values/object.h"

struct member {
    Dwarf_Die die, type;
    struct object object;
    const char *name;
};

// Visits them, with those of base classes and anonymous members, until `visit` returns false.
// Returns whether it never did.
typedef bool member_visitor(struct member *member, void *context);
bool members_visit(struct object structure, Dwarf_Die *type, member_visitor *visit, void *context);

// The first whose name is among `names`, also inside other members.
bool member_find(struct object structure, Dwarf_Die *type, const char *names, struct member *found);
