// Rank 1 makes an erroneous MPI call, in the way that the argument names.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { NO_SUCH_RANK = 99 };

static const char *way;

static int is(const char *name) {
    return strcmp(way, name) == 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI prescribes the type
static void on_error(MPI_Comm *comm, int *code, ...) {
    puts("handled");
}

int main(int argc, char **argv) {
    int rank, level, result = MPI_SUCCESS, cell = 0;
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Errhandler handler;
    MPI_Win window = MPI_WIN_NULL;
    MPI_File file = MPI_FILE_NULL;
    way = argv[1];
    MPI_Init_thread(&argc, &argv, is("threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (is("part") || is("returns_late"))
        MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &comm);
    if (is("alone"))
        comm = MPI_COMM_SELF;
    if (is("returns_late"))
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (is("handled")) {
        MPI_Comm_create_errhandler(on_error, &handler);
        MPI_Comm_set_errhandler(comm, handler);
    }
    if (is("window"))
        MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &window);
    if (is("file") || is("file_returns"))
        MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    if (is("file"))
        MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    if (rank == 1 && window != MPI_WIN_NULL)
        result = MPI_Win_lock(MPI_LOCK_SHARED, NO_SUCH_RANK, 0, window); // window
    else if (rank == 1 && file != MPI_FILE_NULL)
        result = MPI_File_write(file, &cell, -1, MPI_INT, MPI_STATUS_IGNORE); // file
    else if (rank == 1)
        result = MPI_Send(&cell, 1, MPI_INT, NO_SUCH_RANK, 0, comm); // send
    if (result != MPI_SUCCESS)
        puts("returned");
    MPI_Barrier(MPI_COMM_WORLD);
    if (file != MPI_FILE_NULL)
        MPI_File_close(&file);
    return MPI_Finalize();
}
