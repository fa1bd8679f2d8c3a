// A stand-in for MPI with one rank, as sequential MUMPS has. With a flag it is a whole MPI library
// instead, with small numbers for handles, that shares internal names with Open MPI or MPICH.
int MPI_Init(int *argc, char ***argv) {
    return 0;
}

int MPI_Allreduce(const int *in, int *out, int count, long type, long op, long comm) {
    *out = *in;
    return 0;
}

int MPI_Finalize(void) {
    return 0;
}

#define ALIAS(name, of) __typeof__(of)(name) __attribute__((alias(#of)))
ALIAS(PMPI_Init, MPI_Init);
ALIAS(PMPI_Finalize, MPI_Finalize);

#if defined(LIKE_OPEN_MPI) || defined(LIKE_MPICH)
ALIAS(PMPI_Error_string, MPI_Finalize);
ALIAS(PMPI_Intercomm_merge, MPI_Finalize);
ALIAS(PMPI_Comm_remote_group, MPI_Finalize);
#endif

#ifdef LIKE_OPEN_MPI
char ompi_mpi_comm_world[512];

void *PMPI_Comm_f2c(int comm) {
    return LIKE_OPEN_MPI;
}
#endif

#ifdef LIKE_MPICH
ALIAS(MPIR_Dup_fn, MPI_Finalize);
#endif

#ifdef ABI_VERSION
int PMPI_Abi_get_version(int *major, int *minor) {
    *major = *minor = ABI_VERSION;
    return 0;
}
#endif
