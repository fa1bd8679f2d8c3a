"""Rank 1 makes the mistake with h5py or petsc4py that the argument names."""

import sys

from mpi4py import MPI

world = MPI.COMM_WORLD


def h5py_hang():
    import h5py
    with h5py.File("cells.h5", "w", driver="mpio", comm=world) as file:
        print("ready", flush=True)
        if world.rank != 1:
            file.close()  # h5py others
        world.Barrier()  # h5py hang


def h5py_exception():
    import h5py
    with h5py.File("cells.h5", "w", driver="mpio", comm=world) as file:
        file.create_dataset("cells", (4,))
        print("ready", flush=True)
        if world.rank == 1:
            file["faces"]  # h5py exception
        world.Barrier()


def petsc_hang():
    from petsc4py import PETSc
    vector = PETSc.Vec().createMPI(30, comm=world)
    print("ready", flush=True)
    if world.rank == 1:
        vector.norm()  # petsc hang
    world.Barrier()


def petsc_exception():
    from petsc4py import PETSc
    vector = PETSc.Vec().createMPI(30, comm=world)
    print("ready", flush=True)
    if world.rank == 1:
        vector.getValue(0)  # petsc exception
    world.Barrier()


globals()[sys.argv[1]]()
