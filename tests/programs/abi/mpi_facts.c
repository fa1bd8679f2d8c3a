// Prints what the recorder assumes of an MPI's ABI. With OWN_HEADER that comes from ATP's header,
// and otherwise from the real one, against which the prototypes are checked too.
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef OWN_HEADER
#include OWN_HEADER
#else
#include <mpi.h>

#include "recorder/mpi/parameters.h"

#define QUERY(name, ...) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(PMPI_##name), int(__VA_ARGS__)), #name);
#include "recorder/mpi/queries.def"

// Older headers lack these.
__attribute__((unused)) static const int mpi_version = MPI_VERSION;
#if MPI_VERSION < 4
#define PMPI_Isendrecv 0
#define PMPI_Isendrecv_replace 0
#define PMPI_Comm_idup_with_info 0
#endif

#define CHECK(function, ...) \
    _Static_assert( \
        __builtin_types_compatible_p(__typeof__(function), int) || \
            __builtin_types_compatible_p(__typeof__(function), int(PARAMETERS(__VA_ARGS__))), \
        #function);
#define COUNT int
#define DISPLACEMENT int
#define CALL(name, fortran, kind, ...) CHECK(PMPI_##name, __VA_ARGS__)
#define SIZED CALL
#include "recorder/mpi/calls.def"
#undef COUNT
#undef DISPLACEMENT
#undef CALL
#undef SIZED

#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
#define COUNT MPI_Count
#define DISPLACEMENT MPI_Aint
#define CALL(...)
#define SIZED(name, fortran, kind, ...) CHECK(PMPI_##name##_c, __VA_ARGS__)
#include "recorder/mpi/calls.def"
#endif
#endif

#define SHOW(fact) printf("%s %jd\n", #fact, (intmax_t)(intptr_t)(fact))

// Open MPI's handles are addresses, so each must be that of the variable which the table names.
#if defined(OPEN_MPI) && defined(OWN_HEADER)
#define VALUE(name, variable, value) 1
#elif defined(OPEN_MPI)
#define VALUE(name, variable, value) ((void *)MPI_##name == dlsym(RTLD_DEFAULT, #variable))
#elif defined(OWN_HEADER)
#define VALUE(name, variable, value) (value)
#else
#define VALUE(name, variable, value) MPI_##name
#endif

static void show_handles(void) {
#define PREDEFINED(name, variable, value) printf("%s %#x\n", #name, VALUE(name, variable, value));
#include "recorder/mpi/predefined.def"
#define HANDLE(member, name, variable, value) PREDEFINED(name, variable, value)
#include "recorder/mpi/handles.def"
}

// NOLINTBEGIN(bugprone-sizeof-expression): handles may be pointers
static void show_types(void) {
    SHOW(sizeof(MPI_Comm)), SHOW(sizeof(MPI_Datatype)), SHOW(sizeof(MPI_File));
    SHOW(sizeof(MPI_Group)), SHOW(sizeof(MPI_Info)), SHOW(sizeof(MPI_Message));
    SHOW(sizeof(MPI_Op)), SHOW(sizeof(MPI_Request)), SHOW(sizeof(MPI_Win));
    SHOW(sizeof(MPI_Aint)), SHOW(sizeof(MPI_Count)), SHOW(sizeof(MPI_Offset));
    SHOW(sizeof(MPI_Status)), SHOW(offsetof(MPI_Status, MPI_SOURCE));
    SHOW(offsetof(MPI_Status, MPI_TAG));
}
// NOLINTEND(bugprone-sizeof-expression)

int main(void) {
    show_handles();
    show_types();
    SHOW(MPI_SUCCESS), SHOW(MPI_ANY_SOURCE), SHOW(MPI_PROC_NULL), SHOW(MPI_ANY_TAG);
    SHOW(MPI_UNDEFINED), SHOW(MPI_CART), SHOW(MPI_GRAPH), SHOW(MPI_DIST_GRAPH);
    SHOW(MPI_LOCK_EXCLUSIVE), SHOW(MPI_LOCK_SHARED), SHOW(MPI_MODE_NOCHECK);
    SHOW(MPI_THREAD_MULTIPLE), SHOW(MPI_IN_PLACE), SHOW(MPI_STATUS_IGNORE);
    SHOW(MPI_STATUSES_IGNORE);
}
