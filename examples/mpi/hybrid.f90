! Heat spreads over a plate that is divided among the ranks, and each rank's columns among its threads.
! The plate burns near its right edge, which gives the last thread of the last rank more to do.
!
!   mpif90 -O2 -g -fopenmp hybrid.f90 -o hybrid
!   OMP_NUM_THREADS=2 mpirun -np 2 --bind-to none tau run --trace -- ./hybrid [STEPS]
!   tau imbalance

module chemistry
  implicit none
contains
  ! Integrates the reaction in one column, in steps much shorter than those of the diffusion.
  subroutine react(heat)
    real(8), intent(inout) :: heat(:)
    integer :: substep
    do substep = 1, 40
      heat = heat + 1d-4 * exp(-1 / (1 + heat))
    end do
  end subroutine
end module

module plate
  use mpi
  use chemistry
  implicit none
  integer, parameter :: rows = 2000, columns = 400
  integer :: rank, ranks, error
contains
  subroutine exchange(heat)
    real(8), intent(inout) :: heat(rows, 0:columns + 1)
    integer :: left, right
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(heat(1, 1), rows, MPI_DOUBLE_PRECISION, left, 0, heat(1, columns + 1), rows, &
                      MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call MPI_Sendrecv(heat(1, columns), rows, MPI_DOUBLE_PRECISION, right, 1, heat(1, 0), rows, &
                      MPI_DOUBLE_PRECISION, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end subroutine

  subroutine diffuse(old, new, j)
    real(8), intent(in) :: old(rows, 0:columns + 1)
    real(8), intent(out) :: new(rows)
    integer, intent(in) :: j
    new = 0.6d0 * old(:, j) + 0.1d0 * (old(:, j - 1) + old(:, j + 1) + cshift(old(:, j), 1) + cshift(old(:, j), -1))
  end subroutine

  ! Takes one step, and returns the heat of the whole plate.
  real(8) function advance(old, new) result(total)
    real(8), intent(inout) :: old(rows, 0:columns + 1), new(rows, 0:columns + 1)
    real(8) :: own
    integer :: j
    call exchange(old)
    own = 0
    !$omp parallel do reduction(+:own)
    do j = 1, columns
      call diffuse(old, new(:, j), j)
      if (rank == ranks - 1 .and. j > columns - 40) call react(new(:, j))
      own = own + sum(new(:, j))
    end do
    call MPI_Allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end function
end module

program hybrid
  use plate
  implicit none
  real(8), allocatable :: even(:, :), odd(:, :)
  real(8) :: total
  character(16) :: argument
  integer :: provided, step, steps

  steps = 50
  call get_command_argument(1, argument)
  if (argument /= '') read (argument, *) steps
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  allocate (even(rows, 0:columns + 1), odd(rows, 0:columns + 1), source=1d0)
  do step = 1, steps
    total = advance(even, odd)
    total = advance(odd, even)
  end do
  if (rank == 0) print '(a, f0.1)', 'heat: ', total
  call MPI_Finalize(error)
end program
