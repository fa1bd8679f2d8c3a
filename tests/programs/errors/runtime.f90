! Is ended by gfortran's library in the way that its argument names. Build it with -fcheck=bounds.
program runtime
    use mpi
    implicit none
    character(16) :: way
    integer :: error, cells(2)
    real(8), allocatable :: grid(:)

    call MPI_Init(error)
    call get_command_argument(1, way)
    cells = len_trim(way)
    select case (way)
    case ('open')
        open (20, file='absent.dat', status='old') ! open
    case ('bounds')
        print *, cells(cells(1)) ! bounds
    case ('allocate')
        allocate (grid(2_8**50 + cells(1))) ! allocate
        call random_number(grid)
    case ('stop')
        error stop 'negative density' ! stop
    case ('print')
        print *, 'the grid is too coarse'
        stop 3 ! print
    end select
    call MPI_Finalize(error)
end program
