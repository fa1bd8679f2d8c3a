! Calls MPI through one of its three Fortran bindings.
program sums
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#else
    include 'mpif.h'
#endif
    integer :: one = 1, total, error
    call MPI_Init(error)
    call MPI_Allreduce(one, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! reduce
    print '(a, i0)', 'sum ', total
    call MPI_Finalize(error)
end program
