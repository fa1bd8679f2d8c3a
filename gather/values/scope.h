// The variables of a function, or of a call that was inlined into it, at one address.
#pragma once

#include "gather/values/activation.h"

// Fills in the activation's `variables`: the arguments and then the locals, as they were declared.
void scope_enter(struct activation *activation, Dwarf_Die *scope);
bool scope_is_fortran(Dwarf_Die *scope);

// The one that the name means at the frame's line, or NULL. The compiler's own have no such name.
struct scoped_variable *scope_find(struct activation *activation, const struct frame *frame,
                                   const char *name);

// Whether the function has been interrupted before it has given the variable a place.
bool scope_awaits_prologue(struct activation *activation, struct scoped_variable *variable);
