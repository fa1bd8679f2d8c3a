// Keeps libatp in a program that is linked with -latp but calls none of its functions.
//
// Many compilers link with --as-needed, which drops a library unless it defines something that the
// program uses. Every program uses __libc_start_main.
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/state.h"

EXPORTED int start_main(void *program, int argc, char **argv, void *init, void *fini,
                        void *loader_fini, void *stack_end) __asm__("__libc_start_main");

int start_main(void *program, int argc, char **argv, void *init, void *fini, void *loader_fini,
               void *stack_end) {
    __typeof__(start_main) *next = loaded_elf_next_symbol("__libc_start_main");
    return next(program, argc, argv, init, fini, loader_fini, stack_end);
}
