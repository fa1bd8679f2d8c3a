// Ends through the function that its argument names. No name of theirs speaks of failure.
#include <err.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char *what) {
    if (holds)
        return;
    FILE *log = fopen("run.log", "w");
    fputs(what, log);
    fflush(log);
    abort();
}

static void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments); // NOLINT
    va_end(arguments);
    abort();
}

static void checked(int code, const char *file, int line) {
    if (code)
        errx(3, "code %d at %s:%d", code, file, line);
}

static _Noreturn void give_up(int status) {
    exit(status);
}

static void unpack(char *message) {
    if (message[0] != '#')
        abort(); // unpack
}

static int factorize(int size) {
    return size > 1 && fprintf(stderr, "Error: no pivot\n#1 %s:%d\n", __FILE__, __LINE__); // deep
}

static int assemble(int size) {
    return size > 1 && fprintf(stderr, "Error: no pivot\n#1 %s:%d\n", __FILE__, __LINE__); // deeper
}

int main(int argc, char **argv) {
    const char *way = argv[1];
    MPI_Init(NULL, NULL);
    if (strcmp(way, "require") == 0)
        require(argc > 2, "the density is negative"); // require
    if (strcmp(way, "complain") == 0)
        complain("there are %d arguments\n", argc); // complain
    if (strcmp(way, "complain_too") == 0)
        complain("there is no input\n");
    if (strcmp(way, "checked") == 0)
        checked(argc, __FILE__, __LINE__); // checked
    if (strcmp(way, "give_up") == 0)
        give_up(argc); // give_up
    if (strcmp(way, "unpack") == 0)
        unpack(argv[1]);
    if ((strcmp(way, "deep") == 0 ? factorize : assemble)(argc))
        abort();
    return MPI_Finalize();
}
