// A rank that lacks a library is ended by the dynamic loader before any code of libatp's has run.
// So atp-run asks the loader first. If the program cannot be loaded, a stand-in fails in its place:
// atp-run itself, with the program's arguments and with libatp, which makes the report.
#pragma once

// Returns unless the process becomes a stand-in for `path`. The environment must be the rank's.
void load_check(const char *path, char *const *words);

// In a stand-in, once the report is made: runs the program, which then fails as it would have.
// Returns in any other process.
void load_check_resume(char *const *words);

// What the loader's list of a program's libraries says against loading it, or NULL. The caller
// frees it.
char *load_check_find_error(const char *listing);
