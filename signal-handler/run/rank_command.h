// Running a rank's command as Open MPI's daemon would have. The daemon looks the program up and
// reports one that is missing, but hands a fork agent such as atp-run only the words as typed.
#pragma once

// The file that the daemon found for the program `name`, or NULL. The caller frees it.
char *rank_command_find_program(const char *name);
// The same for a fork agent of the user's own.
char *rank_command_find_agent(const char *name);
