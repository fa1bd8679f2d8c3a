// Has the processor enforce the branch targets of ATP's libraries, as the loader does where the
// system's start files allow it. Then it goes through every kind of entry, and crashes. With an
// argument it jumps past a target instead.
#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void mpi_barrier_(const MPI_Fint *comm, MPI_Fint *error);

static int *volatile nowhere;

static int guard(struct dl_phdr_info *module, size_t size, void *count) {
    for (int i = 0; strstr(module->dlpi_name, "/libatp") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        size_t into_page = segment->p_vaddr % getpagesize();
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            *(int *)count +=
                mprotect((char *)module->dlpi_addr + segment->p_vaddr - into_page,
                         segment->p_memsz + into_page, PROT_READ | PROT_EXEC | PROT_BTI) == 0;
    }
    return 0;
}

static void note(int signal) {
    puts("handled");
}

int main(int argc, char **argv) {
    int (*volatile barrier)(MPI_Comm) = MPI_Barrier;
    int before = 0, after = 0;
    dl_iterate_phdr(guard, &before);
    MPI_Init(&argc, &argv);
    dl_iterate_phdr(guard, &after);
    printf("guarded %d, then %d\n", before, after);
    if (argc > 1)
        barrier = (int (*)(MPI_Comm))((char *)barrier + 4);
    barrier(MPI_COMM_WORLD);                                                 // first
    barrier(MPI_COMM_WORLD);                                                 // bound
    mpi_barrier_(&(MPI_Fint){MPI_Comm_c2f(MPI_COMM_WORLD)}, &(MPI_Fint){0}); // Fortran
    signal(SIGFPE, note);
    raise(SIGFPE);
    fflush(stdout);
    *nowhere = 1; // crash
    return 0;
}
