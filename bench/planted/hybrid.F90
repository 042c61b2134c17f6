! Fortran programs with one planted fault each. `cases.txt` lists them, and explains the arguments.

! Works for so many milliseconds by the clock, however many cores there are.
#define WORK(ms) finish = now() + (ms); do while (now() < finish); do spin = 1, 2000; end do; end do
#define LOCALS real(8) :: finish; integer, volatile :: spin
#define WORKER(name) subroutine name(ms); real(8) :: ms; LOCALS; WORK(ms); end subroutine

module planted
  use mpi
  implicit none
  integer, parameter :: rounds = 10
  real(8) :: amount, base, fault
  integer :: who, rank = 0, error
  logical :: is_fixed
contains
  real(8) function now()
    integer(8) :: ticks, rate
    call system_clock(ticks, rate)
    now = 1d3 * ticks / rate
  end function

  WORKER(a)
  WORKER(b)
  WORKER(c)
  WORKER(d)
  WORKER(e)
  WORKER(f)
  WORKER(g)
  WORKER(h)
  WORKER(j)
  WORKER(k)
  WORKER(equation_of_state)
  WORKER(advect)
  WORKER(diagnostics)

  ! Work in which no function stands out.
  subroutine background(ms)
    real(8) :: ms
    call a(ms / 10); call b(ms / 10); call c(ms / 10); call d(ms / 10); call e(ms / 10)
    call f(ms / 10); call g(ms / 10); call h(ms / 10); call j(ms / 10); call k(ms / 10)
  end subroutine

  ! The milliseconds of one round on one of two workers, of which one has more to do.
  real(8) function uneven(worker)
    integer :: worker
    uneven = (1.5 * amount + merge(fault, -fault, worker == mod(who, 2))) / rounds
  end function

  subroutine flux(cells)
    integer :: cells, cell
    real(8), allocatable, volatile :: scratch(:)
    do cell = 1, cells
      if (.not. allocated(scratch)) allocate(scratch(256 + mod(cell, 8)))
      scratch(1) = cell
      if (.not. is_fixed) deallocate(scratch)
    end do
  end subroutine

  subroutine write_history(records)
    integer :: records, record, unit
    open(newunit=unit, file='history', access='stream', status='replace')
    do record = 1, records
      write(unit) record
      if (.not. is_fixed) flush(unit)
    end do
    close(unit)
  end subroutine

  subroutine write_restart(megabytes)
    integer :: megabytes, i, unit
    real(8), save :: block(131072)
    open(newunit=unit, file='restart-' // achar(48 + rank), access='stream')
    do i = 1, megabytes
      write(unit, pos=1) block
    end do
    close(unit)
  end subroutine

  subroutine deposit(ms)
    real(8) :: ms
    LOCALS
    if (is_fixed) then; WORK(ms); end if
    !$omp critical
    if (.not. is_fixed) then; WORK(ms); end if
    !$omp end critical
  end subroutine

  ! The receiver has as much more to do as the sender's diagnostics take, so the two could overlap.
  subroutine exchange()
    integer :: value = 0
    if (rank == mod(who, 2)) then
      if (.not. is_fixed) call diagnostics(amount / rounds)
      call MPI_Send(value, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, error)
      if (is_fixed) call diagnostics(amount / rounds)
    else
      call MPI_Recv(value, 1, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
      call background(amount / rounds)
    end if
  end subroutine

  subroutine step(name)
    use omp_lib
    character(*) :: name
    select case (name)
    case ('hot'); call equation_of_state(fault / rounds)
    case ('churn'); call flux(int(amount / rounds))
    case ('tiny-writes'); call write_history(int(amount / rounds))
    case ('mpi-even'); call background(amount / rounds)
    case ('mpi-uneven'); call advect(uneven(rank))
    case ('mpi-late-sender'); call exchange()
    case ('mpi-one-writer'); call write_restart(int(merge(1, 2 - 2 * rank, is_fixed) * amount / rounds))
    end select
    if (name(1:4) == 'omp-') then
      !$omp parallel num_threads(2)
      if (name == 'omp-uneven') call advect(uneven(omp_get_thread_num()))
      if (name == 'omp-critical') call deposit(amount / rounds)
      call background(base / rounds)
      !$omp end parallel
    else
      call background(base / rounds)
    end if
  end subroutine
end module

program hybrid
  use planted
  implicit none
  character(32) :: words(5)
  real(8) :: began
  integer :: i
  do i = 1, 5
    call get_command_argument(i, words(i))
  end do
  read(words(2), *) amount; read(words(3), *) base; read(words(4), *) who
  is_fixed = words(5) /= '0'
  fault = merge(0d0, amount, is_fixed)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  began = now()
  do i = 1, rounds
    call step(words(1))
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do
  if (rank == 0) print *, (now() - began) / 1d3
  call MPI_Finalize(error)
end program
