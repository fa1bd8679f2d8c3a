! Loops of which gfortran vectorizes some. Each runs for the same CPU time.
module kernels
contains
  subroutine sweep(a, b, n)
    real(8) :: a(n, n), b(n, n)
    do j = 1, n
      do i = 2, n ! carried
        a(i, j) = a(i - 1, j) / 3 + &
                  b(i, j)
      end do
    end do
  end subroutine

  subroutine relax(a, b, n)
    real(8) :: a(n * n), b(n * n)
    a = a / 3 + b ! whole
  end subroutine

  subroutine share(a, b, n)
    real(8) :: a(n * n), b(n * n)
    !$omp parallel do private(x) num_threads(1)
    do i = 1, n * n ! parallel
      x = real(b(i)) / 7
      a(i) = a(i) / 3 + x
    end do
  end subroutine

  subroutine damp(x)
    real(8) :: x
    x = 1 / (1 + x / (3 + x / 7))
  end subroutine
end module

program loops
  use kernels
  real(8), allocatable :: a(:, :), b(:, :)
  n = 100 + command_argument_count()
  allocate(a(n, n), b(n, n), source=1d0)
  do kernel = 1, 5
    call cpu_time(start)
    do
      do k = 1, 50
        if (kernel == 1) call sweep(a, b, n)
        if (kernel == 2) call relax(a, b, n)
        if (kernel == 3) call share(a, b, n)
        do i = 1, merge(n * n, 0, kernel == 5) ! calling
          call damp(a(1, 1))
        end do
        if (kernel /= 4) cycle
        do 10 i = 1, n * n ! labelled
          b(1, 1) = b(1, 1) / 3 + a(1, 1)
10      continue
      end do
      call cpu_time(finish)
      if (finish - start > 0.2) exit
    end do
  end do
  print *, a(n, n) + b(1, 1)
end program
