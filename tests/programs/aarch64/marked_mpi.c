// Enough of an MPI library for libatp to change its symbol table, which shares a page with code.
int PMPI_Init(void) {
    return 0;
}

int PMPI_Finalize(void) __attribute__((alias("PMPI_Init")));
int PMPI_Error_string(void) __attribute__((alias("PMPI_Init")));
int PMPI_Intercomm_merge(void) __attribute__((alias("PMPI_Init")));
int PMPI_Comm_remote_group(void) __attribute__((alias("PMPI_Init")));
