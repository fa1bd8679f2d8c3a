! Calls ATP from Fortran, and then ranks 0 and 1 disagree about a collective.
program calls
    use mpi_f08
    implicit none
    integer :: rank, total
    integer(8) :: resident, virtual
    integer, external :: atp_memory
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call atp_progress()
    if (atp_memory(resident, virtual) /= 0) error stop 2
    if (resident < 1000000 .or. virtual <= resident) error stop 3
    if (rank == 0) call atp_dump() ! dump
    call MPI_Barrier(MPI_COMM_WORLD)
    if (rank == 0) then
        call MPI_Barrier(MPI_COMM_WORLD) ! barrier
    else
        call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD) ! reduce
    end if
    call MPI_Finalize()
end program
