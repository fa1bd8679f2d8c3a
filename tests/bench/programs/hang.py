"""Hangs as hang.c does: rank 0 sleeps, and the others spin in a barrier."""

import os
import time

from mpi4py import MPI


def await_others() -> None:
    if MPI.COMM_WORLD.rank == 0:
        time.sleep(1)  # by then the others have left the first barrier
        print("hung", flush=True)
        time.sleep(10000)
    MPI.COMM_WORLD.Barrier()


MPI.COMM_WORLD.Barrier()
os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
await_others()
