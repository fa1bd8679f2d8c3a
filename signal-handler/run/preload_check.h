// Commands that the library cannot get into.
#pragma once

// Warns if a word of the command line names one, unless this launch has been warned of already.
void preload_check(char *const *words);
