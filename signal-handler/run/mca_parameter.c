#include "signal-handler/run/mca_parameter.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>

#include "common/files.h"
#include "common/memory.h"

#define INFIX "_MCA_"

const char *mca_parameter_name(const char *variable) {
    return strstr(variable, INFIX) + strlen(INFIX);
}

// The value in a line `name = value`, or NULL if the line is any other.
static char *value_in_line(const char *line, const char *name) {
    line += strspn(line, " \t");
    if (!text_starts(line, name))
        return NULL;
    line += strlen(name);
    line += strspn(line, " \t");
    if (*line++ != '=')
        return NULL;
    line += strspn(line, " \t");
    size_t length = strlen(line);
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    return memory_copy(line, length);
}

// The last line that sets it counts.
static char *value_in_file(const char *path, const char *name) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    AUTO_FREE char *line = NULL;
    char *last = NULL;
    for (size_t size = 0; getline(&line, &size, file) >= 0;) {
        char *value = value_in_line(line, name);
        if (value) {
            free(last);
            last = value;
        }
    }
    fclose(file);
    return last;
}

static char *configuration_directory(const char *launcher) {
    AUTO_FREE char *command = path_of_command(launcher);
    AUTO_FREE char *program = command ? realpath(command, NULL) : NULL;
    const char *prefix = program ? dirname(dirname(program)) : "/usr";
    return strcmp(prefix, "/usr") == 0 ? text_copy("/etc/openmpi") : text_format("%s/etc", prefix);
}

// Separated by commas, the one that takes precedence first.
static char *parameter_files(const char *launcher) {
    const char *chosen = getenv("OMPI_MCA_mca_base_param_files");
    if (chosen)
        return text_copy(chosen);
    const char *home = getenv("HOME") ? getenv("HOME") : "";
    AUTO_FREE char *site = configuration_directory(launcher);
    return text_format("%s/.prte/mca-params.conf,%s/.openmpi/mca-params.conf,"
                       "%s/prte-mca-params.conf,%s/openmpi-mca-params.conf",
                       home, home, site, site);
}

char *mca_parameter_read(const char *variable, const char *launcher) {
    const char *name = mca_parameter_name(variable);
    // Version 5 takes the parameters of its launcher, PRRTE, under Open MPI's own prefix too.
    const char *set = getenv(variable);
    set = set ? set : getenv(short_format("OMPI" INFIX "%s", name).text);
    if (set)
        return text_copy(set);
    AUTO_FREE char *files = parameter_files(launcher);
    char *value = NULL;
    for (char *rest = files; rest && !value;)
        value = value_in_file(strsep(&rest, ","), name);
    return value;
}
