! SPDX-License-Identifier: MIT
! The same calls through each of the three bindings: -DBINDING=0, 90 or 2008.
program fortran
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif BINDING == 90
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, error, out(3), in(3)

  out = 7
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Irecv(in, 3, MPI_INTEGER, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, request, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Send(out, 2, MPI_INTEGER, 1 - rank, 5, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  if (in(2) /= 14) stop 1
end program
