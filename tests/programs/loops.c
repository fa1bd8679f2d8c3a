// Loops of which a compiler vectorizes some. Each runs for the same CPU time. With an argument, the
// program then crashes.
#include <math.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))
enum { SIZE = 2000 };

static inline double blend(double x) {
    return x * 0.5 + 1;
}

APART void nest(double *restrict a, double *restrict b, int n) {
    for (int step = 0; step < 50; step++) {
        for (int i = 0; i < n; i++) { // inner
            double x = blend(b[i]);
            a[i] = x * x - a[i];
        }
        b[step] = a[0] > 0;
    }
}

APART void carry(double *a, double *b, int n) {
    for (int i = 1; i < n; i++)                 // carried
        a[i] = a[i - 1] * 0.5 / (b[i] + 1) + 1; // dependence
}

APART void call(double *a, double *b, int n) {
    int i = 0;
    while (i < n) { // calling
        a[i] = sin(b[i] + i);
        i++;
    }
}

static inline __attribute__((always_inline)) void shift(double *a, int distance, int n) {
    for (int i = 0; i < n; i++) // inlined
        a[i + distance] = a[i] / 3 + 1;
}

APART void shift_back(double *a, double *b, int n) {
    shift(a + 1, -1, n - 1);
}

APART void shift_on(double *a, double *b, int n) {
    shift(a, 1, n - 1);
}

int main(int argc, char **argv) {
    static double a[SIZE], b[SIZE];
    void (*volatile kernels[])(double *, double *, int) = {nest, carry, call, shift_back, shift_on};
    for (int kernel = 0; kernel < 5; kernel++)
        for (clock_t end = clock() + CLOCKS_PER_SEC / 6; clock() < end;)
            for (int turn = 0; turn < 50; turn++)
                kernels[kernel](a, b, SIZE);
    if (argc > 1)
        abort();
    return 0;
}
