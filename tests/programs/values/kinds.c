// Crashes under frames that hold every kind of C variable. It needs no MPI.
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
// Makes the compiler keep a variable in memory, or in a register, up to here.
#define KEEP(variable) __asm__ volatile("" : : "r"(&(variable)) : "memory")
#define USE(variable) __asm__ volatile("" : : "r"(variable))

enum scheme { EXPLICIT, IMPLICIT = 7, BACKWARD = -2 };

struct grid {
    int rows;
    double *cells;
    struct {
        short x, y;
    } origin;
    unsigned dirty : 1;
    int shift : 5;
    char name[8];
};

struct range {
    long first, last;
};

static volatile int seed = 4712;
static volatile double zero;

APART static double store_cell(double *cells, int i, double value, float weight) {
    double scaled = value * weight;
    cells[i] = scaled; // FAILS
    int later = seed;
    return value + weight + later + i;
}

static inline __attribute__((always_inline)) double sweep(struct grid *grid, int step) {
    int index = seed + step;
    double result = store_cell(grid->cells, index - step, 1.5 + zero, (float)(0.1 + zero));
    USE(index);
    return result;
}

// Optimized code has lost `steps` by the time of the call, but its caller still knows it.
APART int advance(struct grid *grid, int steps, struct range range) {
    const int constant = -42;
    int doubled = 2 * seed;
    long length = range.last - range.first;
    seed += steps - 3;
    {
        int doubled = seed + 1;
        zero = sweep(grid, constant);
        USE(doubled);
    }
    USE(doubled);
    return (int)length;
}

APART static void hold_kinds(int count, const char *title) {
    static int calls = 9;
    bool ready = true;
    char letter = 'q';
    uint8_t byte = 200;
    int64_t large = INT64_MIN;
    uint64_t largest = UINT64_MAX;
    long double third = 0.25L;
    double complex wave = 1.5 - 2 * I;
    enum scheme scheme = BACKWARD, unnamed = 3;
    const char *hostile = "a\x1b[2J\"\n<b>", *none = NULL, *wild = (char *)16;
    char path[32] = "/scratch/run";
    int sizes[3] = {4, 5, 6}, table[2][3] = {{0}};
    double line[count];
    int (*callback)(struct grid *, int, struct range) = advance;
    struct grid grid = {12, NULL, {-1, 2}, 1, -3, "west"};
    for (int i = 0; i < count; i++)
        line[i] = i / 4.0;
    KEEP(calls);
    KEEP(ready);
    KEEP(letter);
    KEEP(third);
    KEEP(wave);
    KEEP(hostile);
    KEEP(path);
    KEEP(sizes);
    KEEP(table);
    KEEP(line[0]);
    KEEP(callback);
    seed = advance(&grid, 3, (struct range){count, 2L * count});
    printf("%d %ld %lu %d %d %p %p %s %d", byte, large, largest, scheme, unnamed, none, wild, title,
           count);
}

// Never reaches its body's end: the stack overflows as it is entered.
APART static int descend(int depth) {
    volatile char room[4096] = {0};
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

int main(int argc, char **argv) {
    if (argc > 2)
        return descend(0);
    hold_kinds(seed - 4702, argc > 1 ? argv[1] : "first run");
    return seed;
}
