// Finds places such as "input.cpp:232" in the text of an error message.
#pragma once

// The first one in `*rest`, without its directory and interned, or NULL. Moves `*rest` past it.
const char *source_place_shift(const char **rest);
