"""Calls MPICH through ctypes, with a function that was looked up before MPI_Init."""

import ctypes

WORLD, INT, SUM = 0x44000000, 0x4c000405, 0x58000003

mpi = ctypes.CDLL("libmpich.so.12")
allreduce, total = mpi.MPI_Allreduce, ctypes.c_int()
mpi.MPI_Init(None, None)
allreduce(ctypes.byref(ctypes.c_int(1)), ctypes.byref(total), 1, INT, SUM, WORLD)
print(f"sum {total.value}\n", end="")
mpi.MPI_Finalize()
