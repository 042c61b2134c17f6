module grid
contains
  subroutine step(x)
    real :: x
    print *, x
  end subroutine
end module

subroutine solve(x)
  use grid
  call step(x)
  call step(2 * x)
end

program waves
  call solve(1.0)
end
