// From symbols to the names that people read.
#include "gather/symbols/demangle.h"
#include "gather/symbols/symtab.h"
#include "tests/support/support.h"

#define VECTOR "std::vector<double, std::allocator<double> >"

static struct short_string shortened(const char *function) {
    return frame_name(&(struct frame){.function = intern(function)});
}

static void symbols_become_readable(void **state) {
    static const struct {
        const char *symbol, *name;
    } cases[] = {{"main", "main"},
                 {"", NULL},
                 {NULL, NULL},
                 {"PMPI_Barrier", "MPI_Barrier"},
                 {"memcpy@@GLIBC_2.14", "memcpy"},
                 {"solve.isra.0.cold", "solve"},
                 {"_ZN4Grid4stepEi.constprop.3", "Grid::step(int)"},
                 {"_Z3maxIiET_S0_", "max<int>(int)"},
                 {"_Znonsense", "_Znonsense"},
                 {"__grid_MOD_step", "grid::step"},
                 {"grid_mp_step_", "grid::step"},
                 {"grid_mp_", "grid_mp_"},
                 {"main._omp_fn.0", "main._omp_fn.0"}};
    for (ROWS(row, cases))
        assert_text(demangle_symbol(row->symbol), row->name);
}

static void parameters_and_long_templates_are_cut(void **state) {
    static const struct {
        const char *full, *brief;
    } cases[] = {{"Grid::step(int, void (*)(int)) const", "Grid::step"},
                 {"max<int>(int)", "max<int>"},
                 {"(anonymous namespace)::run", "(anonymous namespace)::run"},
                 {"f(int)::{lambda()#1}::operator()() const", "f(int)::{lambda()#1}::operator()"},
                 {VECTOR "::push_back(double const&)", "std::vector<>::push_back"},
                 {"Grid<" VECTOR ">::operator<<(int)", "Grid<>::operator<<"},
                 {"Grid<" VECTOR ">::operator->()", "Grid<>::operator->"}};
    for (ROWS(row, cases))
        assert_text(shortened(row->full).text, row->brief);
}

// Debug information gives a lambda's body this name, without parameters.
static void the_call_operator_keeps_its_parentheses(void **state) {
    assert_text(shortened("operator()").text, "operator()");
}

static void a_name_that_ends_in_operator_is_not_one(void **state) {
    assert_text(shortened("Solver<" VECTOR ", laplace_operator>::step()").text, "Solver<>::step");
    assert_text(shortened("apply_operator<" VECTOR ">(int)").text, "apply_operator<>");
}

static void an_endless_name_keeps_its_end_in_whole_characters(void **state) {
    assert_text(shortened(repeated("é", 200)).text, short_format("...%s", repeated("é", 34)).text);
}

static void a_frame_without_a_symbol_is_named_by_its_module(void **state) {
    struct frame frame = {.module = intern("/lib/libx.so"), .offset = 0x1a2b};
    assert_text(frame_name(&frame).text, "libx.so+0x1a2b");
    assert_text(frame_name(&(struct frame){0}).text, FRAME_UNKNOWN);
}

static void the_best_known_alias_wins_before_and_after_sorting(void **state) {
    static const char names[] = "\0__read\0read\0rd\0next";
    enum {
        GLOBAL = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
        LOCAL = ELF64_ST_INFO(STB_LOCAL, STT_FUNC)
    };
    static const Elf64_Sym symbols[] = {
        {.st_name = 16, .st_info = LOCAL, .st_shndx = 1, .st_value = 200, .st_size = 10},
        {.st_name = 1, .st_info = GLOBAL, .st_shndx = 1, .st_value = 100, .st_size = 10},
        {.st_name = 8, .st_info = GLOBAL, .st_shndx = 1, .st_value = 100, .st_size = 10},
        {.st_name = 13, .st_info = LOCAL, .st_shndx = 1, .st_value = 100, .st_size = 10}};
    struct symtab table = {
        .symbols = symbols, .count = COUNT_OF(symbols), .names = names, .names_size = sizeof names};
    for (int round = 0; round < 50; round++) {
        assert_text(symtab_find(&table, 109), "read");
        assert_text(symtab_find(&table, 110), NULL);
        assert_text(symtab_find(&table, 200), "next");
    }
    free(table.sorted.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_become_readable),
        cmocka_unit_test(parameters_and_long_templates_are_cut),
        cmocka_unit_test(the_call_operator_keeps_its_parentheses),
        cmocka_unit_test(a_name_that_ends_in_operator_is_not_one),
        cmocka_unit_test(an_endless_name_keeps_its_end_in_whole_characters),
        cmocka_unit_test(a_frame_without_a_symbol_is_named_by_its_module),
        cmocka_unit_test(the_best_known_alias_wins_before_and_after_sorting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
