// Following a command into its container, from within the runtime that is about to start it.
#pragma once

// In Apptainer it does not return: atp-apptainer runs it anew.
void container_entry_prepare(const char *program, char **arguments);
