// In any text, as any language, loops lie within the text and come in order.
#include "gather/loops/source_loops.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "#if A /* a\n*/\n{for (;;) {\n#else\ndo {\n#endif\n if (a) EACH(i) b['\\''];\n else do c; "
    "while (R\"x(d)x\");\n}} // e\\\n",
    "a: do i = 1, f(n)\n!$omp simd\ndo 10, j = 1, &\n& 2; x = 'a!'\n10 end do\nend do a\n",
    "      DO 10 I=1,\n     $ N\nC$OMP DO\n\t1X\n   10 CONTINUE\n", NULL};
const unsigned fuzz_rounds = 10000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const paths[] = {"a.c", "a.f", "a.f90"};
    AUTO_FREE char *text = memory_copy(data, size);
    uint32_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        source_loop_list loops = source_loops_find(paths[i], text);
        ARRAY_EACH (loop, loops) {
            CHECK(loop->first && loop->first <= loop->last && loop->last <= lines);
            CHECK(loop == loops.items || loop[-1].first <= loop->first);
        }
        free(loops.items);
    }
    return 0;
}
