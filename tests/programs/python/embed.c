// A program with Python in it, which runs the script that its arguments name.
#include <Python.h>

static __attribute__((noinline)) int run_script(int argc, char **argv) {
    volatile int status = Py_BytesMain(argc, argv);
    return status;
}

int main(int argc, char **argv) {
    volatile int status = run_script(argc, argv);
    return status;
}
