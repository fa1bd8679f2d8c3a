! Crashes in a module procedure, called from a contained one.
module ocean_state
    implicit none
    real(8), pointer :: depth => null()
contains
    subroutine deepen()
        depth = 1d0 ! module procedure
    end subroutine
end module

program ocean
    use ocean_state
    implicit none
    call advance()
    print *, 'done'
contains
    subroutine advance()
        call deepen()
        print *, 'advanced'
    end subroutine
end program
