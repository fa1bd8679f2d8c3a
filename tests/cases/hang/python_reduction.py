# Only rank 2 reduces a Python object, for which mpi4py sends and receives.
# trigger: request
# suspects: 2
from mpi4py import MPI

world = MPI.COMM_WORLD
total = world.allreduce(1)
if world.rank == 2:
    print("ready", flush=True)
    total = world.allreduce(total)  # at: 2
