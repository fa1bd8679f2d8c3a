// Is ended by glibc or libstdc++, or ends itself, in the way that its argument names. Build it with
// _FORTIFY_SOURCE, _GLIBCXX_ASSERTIONS and a stack protector.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <iostream>
#include <map>
#include <string>
#include <vector>

static volatile int many = 40;
static volatile char *volatile place;

static void assertion() {
    assert(many < 2);
}

static void double_free() {
    void *volatile block = malloc(8);
    free(block);
    free(block); // NOLINT
}

static void smash() {
    char small[8];
    place = small;
    for (int i = 0; i < many; i++)
        place[i] = 1;
    place = nullptr;
}

static void fortify() {
    char small[8];
    memset(small, 'a', many);
    puts(small);
}

static void bounds() {
    std::vector<int> cells(2);
    many = cells[many];
}

static void unflushed() {
    printf("step 1\nError: no grid in input.dat\n");
    abort();
}

static void unsynchronized() {
    std::ios::sync_with_stdio(false);
    std::cerr << "the mesh is inside out" << std::endl;
    abort();
}

static void print_and_die(int number) {
    fputs("Error: caught a signal\n", stderr); // NOLINT
    signal(number, SIG_DFL);
    raise(number);
}

static void handled() {
    signal(SIGSEGV, print_and_die);
    for (int step = 1; step <= 5000; step++)
        fprintf(stderr, "step %d\n", step);
    *place = 1;
}

int main(int argc, char **argv) {
    const std::map<std::string, void (*)()> ways = {
        {"assertion", assertion}, {"double_free", double_free},
        {"smash", smash},         {"fortify", fortify},
        {"bounds", bounds},       {"terminate", std::terminate},
        {"unflushed", unflushed}, {"unsynchronized", unsynchronized},
        {"handled", handled}};
    ways.find(argv[1])->second();
    return 0;
}
