! Crashes under frames that hold Fortran's kinds of variables. It needs no MPI.
module solver
  implicit none
  type :: mesh
    integer :: cells = 12
    real(8), allocatable :: weights(:)
  end type
contains
  subroutine store(grid, halo, n, flat, title, row, absent)
    real(8), intent(inout) :: grid(0:, -1:)
    real(8), pointer :: halo(:)
    integer, intent(in) :: n
    integer, intent(in) :: flat(n)
    character(*), intent(in) :: title
    integer, intent(in) :: row(:)
    integer, intent(in), optional :: absent
    integer :: i
    i = flat(2) * n
    HALO(i) = grid(0, N) + & ! FAILS
              len_trim(title) ! FAILS
    print *, i, n, flat, title, row, grid, present(absent)
  end subroutine
end module

program kinds
  use solver
  implicit none
  call run(command_argument_count() + 3)
contains
  subroutine run(n)
    integer, value :: n
    real(8), allocatable :: grid(:, :), spare(:)
    real(8), pointer :: halo(:)
    integer, volatile :: counts(-1:1), table(2, 3)
    logical, volatile :: ready
    complex, volatile :: wave
    character(16) :: title
    character(:), allocatable :: path
    type(mesh) :: domain
    allocate(grid(2:11, n + 2), source=0.5d0)
    allocate(domain%weights(0:n), source=1d0)
    nullify(halo)
    counts = [7, 8, 9]
    table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    ready = .true.
    wave = (1.5, -2)
    title = 'first run'
    path = repeat('ab', n)
    call store(grid, halo, n, counts, title, table(2, :))
    print *, n, allocated(spare), path, domain%weights, ready, wave
  end subroutine
end program
