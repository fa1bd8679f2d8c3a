#include "signal-handler/recorder/mpi/abi.h"

struct abi abi;

#define LOAD(name) &&(abi.name = host->find("PMPI_" #name))

bool abi_load(const struct recorder_host *host) {
    abi.world = ABI_CONSTANT(MPI_COMM_WORLD, ompi_mpi_comm_world);
    abi.self = ABI_CONSTANT(MPI_COMM_SELF, ompi_mpi_comm_self);
    abi.no_comm = ABI_CONSTANT(MPI_COMM_NULL, ompi_mpi_comm_null);
    abi.no_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_null);
    abi.empty_request = ABI_CONSTANT(MPI_REQUEST_NULL, ompi_request_empty);
    abi.no_type = ABI_CONSTANT(MPI_DATATYPE_NULL, ompi_mpi_datatype_null);
    return abi.self && abi.no_comm && abi.no_request && abi.no_type ABI_FUNCTIONS(LOAD);
}
