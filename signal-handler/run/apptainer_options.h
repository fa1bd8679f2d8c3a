// What a command line of Apptainer or Singularity asks for.
#pragma once

#include <stdbool.h>

struct apptainer_command {
    char **options;       // the word after "exec" or "run"; NULL for other subcommands
    const char *obstacle; // why files cannot be bound into this container, or NULL
    bool has_atp_run;     // the command in the container brings its own ATP
};

// `words` begins with the program's name.
struct apptainer_command apptainer_read_command(char **words);
