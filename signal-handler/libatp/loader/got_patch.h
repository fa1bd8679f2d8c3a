// Wrapping a function without exporting its name.
#pragma once

// In every loaded object, points each imported function for which `replacement` gives an address
// at that address.
void got_patch(void *(*replacement)(const char *name));
