! The same calls through each of Fortran's bindings, with their sentinels, handles and statuses.
program bindings
#if defined(USE_F08)
  use mpi_f08
  implicit none
  type(MPI_Comm) :: reversed
  type(MPI_Request) :: requests(2)
#elif defined(USE_MPI)
  use mpi
  implicit none
  integer :: reversed, requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: reversed, requests(2)
#endif
  integer :: rank, error
  real(8) :: total(3), got(3)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, error)
  call MPI_Irecv(got, 3, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, reversed, requests(1), error)
  call MPI_Isend(total, 2, MPI_DOUBLE_PRECISION, rank, 7, reversed, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  if (got(2) /= 2) stop 1
  call MPI_Comm_free(reversed, error)
#if defined(F08_BY_NAME)
  ! This is the function that `use mpi_f08` calls, for a compiler that cannot read the library's modules.
  call mpi_barrier_f08(MPI_COMM_WORLD, error)
#else
  call MPI_Barrier(MPI_COMM_WORLD, error)
#endif
  call MPI_Finalize(error)
end program
