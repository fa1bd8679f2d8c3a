! Each rank sends 3 doubles to the next, and then all add up one integer.
program ring
    use mpi
    implicit none
    integer :: rank, ranks, total, error, requests(2)
    double precision :: given(3) = 0, taken(9)
    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call MPI_Irecv(taken, 9, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 4, MPI_COMM_WORLD, &
                   requests(1), error)
    call MPI_Isend(given, 3, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 4, MPI_COMM_WORLD, &
                   requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error) ! wait
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call MPI_Finalize(error)
end program
