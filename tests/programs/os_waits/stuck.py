"""Rank 0 waits for a pool that has one stuck worker, and rank 1 for a thread that waits for a
command."""

import multiprocessing
import os
import subprocess
import threading
import time

import mpi4py

mpi4py.rc.finalize = False


def convert(item):
    if item == 3:
        print("ready", flush=True)
        time.sleep(100000)  # converts


def run_tool():
    subprocess.run(["sh", "-c", "echo ready; exec sleep 100000"])


if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
    pool = multiprocessing.get_context("fork").Pool(3)
    from mpi4py import MPI  # noqa: F401
    pool.map(convert, range(6), chunksize=1)
else:
    from mpi4py import MPI  # noqa: F401,F811
    thread = threading.Thread(target=run_tool)
    thread.start()
    thread.join()
