// Loads plugins and calls their functions, as its arguments say, and knows nothing of MPI.
// It prints each line in one piece, which printf does not once MPICH has taken its buffer away.
//
//   local=FILE, global=FILE, deep=FILE   loads a plugin in that way
//   N.FUNCTION                           calls a function of the Nth plugin, and prints its result
//   close=N                              unloads the Nth plugin
//   has=NAME                             prints whether dlsym finds the name
//   weak                                 prints whether a weak reference finds MPI_Init
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));

static void *plugins[64];
static int plugin_count;

static void *require(void *result) {
    if (!result) {
        fprintf(stderr, "%s\n", dlerror());
        exit(2);
    }
    return result;
}

static void obey(const char *word) {
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    char *rest;
    long number = strtol(word, &rest, 10);
    if (*rest == '.')
        dprintf(STDOUT_FILENO, "%s %d\n", word,
                ((int (*)(void))require(dlsym(plugins[number], rest + 1)))());
    else if (strncmp(word, "close=", 6) == 0)
        dlclose(plugins[strtol(value, NULL, 10)]);
    else if (strncmp(word, "has=", 4) == 0)
        dprintf(STDOUT_FILENO, "%s %d\n", word, dlsym(RTLD_DEFAULT, value) != NULL);
    else if (strcmp(word, "weak") == 0)
        dprintf(STDOUT_FILENO, "weak %d\n", MPI_Init != NULL);
    else if (*word == 'd')
        plugins[plugin_count++] = require(dlopen(value, RTLD_NOW | RTLD_DEEPBIND));
    else
        plugins[plugin_count++] =
            require(dlopen(value, RTLD_LAZY | (*word == 'g' ? RTLD_GLOBAL : RTLD_LOCAL)));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    return 0;
}
