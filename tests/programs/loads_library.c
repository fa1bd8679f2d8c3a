// Calls into ./libflux.so until the file "go" appears. With -DLIBRARY=NAME it is that library,
// whose function of that name calls back. With an argument it waits inside that call.
#ifdef LIBRARY

int LIBRARY(void (*visit)(void)) {
    visit(); // visit
    return 1;
}

int (*entry)(void (*)(void)) = LIBRARY;

int flux(void (*visit)(void)) {
    return entry(visit) + 1;
}

#else

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void await_file(const char *name) {
    printf("awaits %s\n", name);
    fflush(stdout);
    while (access(name, F_OK) != 0)
        usleep(10000);
}

static void pass(void) {
}

static void await_go(void) {
    await_file("go");
    abort();
}

int main(int argc, char **argv) {
    await_file("libflux.so");
    int (*flux)(void (*)(void)) = dlsym(dlopen("./libflux.so", RTLD_NOW), "flux");
    if (argc > 1)
        flux(await_go);
    await_file("go");
    return flux(pass); // call
}

#endif
